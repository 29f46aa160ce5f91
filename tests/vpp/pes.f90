! What VPP Fortran's directives do, on three processes that share no memory. translate.rs writes the calls.
module ade_pes
  use iso_c_binding
  implicit none
  private
  public :: ade_start, ade_kept, ade_owns, ade_meet, ade_poison, ade_publish, ade_unify, ade_move, ade_wait, &
            ade_broadcast, ade_gather, ade_store, ade_bytes

  integer, parameter :: last_pe = 2
  ! As an integer or a real of any kind, these bytes are huge.
  integer(1), parameter :: poison = 127
  integer :: me, deleted
  integer(c_int) :: pipes(2, 0:last_pe, 0:last_pe)
  ! What each PE gave to the last ade_gather.
  integer(1), allocatable :: ade_bytes(:, :)

  type in_flight
    integer(1), pointer :: place
    integer(1) :: value
    integer :: tag
  end type
  type(in_flight), allocatable :: pending(:)
  integer :: pending_count = 0

  interface
    integer(c_int) function fork() bind(c)
      import
    end function
    integer(c_int) function c_pipe(ends) bind(c, name='pipe')
      import
      integer(c_int) :: ends(2)
    end function
    integer(c_int) function c_close(file) bind(c, name='close')
      import
      integer(c_int), value :: file
    end function
    integer(c_int) function c_wait(status) bind(c, name='wait')
      import
      integer(c_int) :: status
    end function
    integer(c_size_t) function c_read(file, bytes, count) bind(c, name='read')
      import
      integer(c_int), value :: file
      integer(c_int8_t) :: bytes(*)
      integer(c_size_t), value :: count
    end function
    integer(c_size_t) function c_write(file, bytes, count) bind(c, name='write')
      import
      integer(c_int), value :: file
      integer(c_int8_t) :: bytes(*)
      integer(c_size_t), value :: count
    end function
  end interface

contains

  ! Returns in each PE, which works in the folder peN and prints to the file `output` there.
  subroutine ade_start
    character(12) :: argument
    integer :: from, to, status
    logical :: failed
    call get_command_argument(1, argument)
    read (argument, *) deleted
    do from = 0, last_pe
      do to = 0, last_pe
        if (c_pipe(pipes(:, from, to)) /= 0) error stop 'no pipe'
      end do
    end do
    do me = 0, last_pe
      if (fork() == 0) exit
    end do
    do from = 0, last_pe
      do to = 0, last_pe
        if (to /= me) status = c_close(pipes(1, from, to))
        if (from /= me) status = c_close(pipes(2, from, to))
      end do
    end do
    if (me <= last_pe) then
      call chdir('pe'//achar(iachar('0') + me))
      open (6, file='output', status='replace')
      allocate (pending(1024))
      return
    end if
    failed = .false.
    do while (c_wait(status) > 0)
      failed = failed .or. status /= 0
    end do
    call exit(merge(1, 0, failed))
  end subroutine

  ! Whether the directive with this number is still in the text.
  logical function ade_kept(number)
    integer, intent(in) :: number
    ade_kept = number /= deleted
  end function

  ! A partition is its first index, its last, and 1 if it is cyclic.
  integer function owner(partition, index)
    integer, intent(in) :: partition(3), index
    if (partition(3) == 1) then
      owner = modulo(index - partition(1), last_pe + 1)
    else
      owner = max(0, min(last_pe, (index - partition(1))/((partition(2) - partition(1))/(last_pe + 1) + 1)))
    end if
  end function

  logical function ade_owns(partition, index)
    integer, intent(in) :: partition(3), index
    ade_owns = owner(partition, index) == me
  end function

  function bytes_of(x) result(bytes)
    type(*), target :: x(..)
    integer(1), pointer :: bytes(:)
    call c_f_pointer(c_loc(x), bytes, [sizeof(x)])
  end function

  ! The owner of each byte of an array whose subscript number `dimension` starts at `lower`.
  function owners(x, dimension, lower, partition)
    type(*), target :: x(..)
    integer, intent(in) :: dimension, lower, partition(3)
    integer, allocatable :: owners(:), extents(:)
    integer :: run, k
    allocate (owners(sizeof(x)))
    extents = shape(x)
    run = size(owners)/product(extents(dimension:))
    do k = 0, size(owners)/run - 1
      owners(k*run + 1:(k + 1)*run) = owner(partition, lower + mod(k, extents(dimension)))
    end do
  end function

  subroutine ade_gather(x)
    type(*), target :: x(..)
    integer(1), pointer :: mine(:)
    integer(c_size_t) :: done, count
    integer :: from, to
    mine => bytes_of(x)
    ade_bytes = reshape([mine, mine, mine], [size(mine), last_pe + 1])
    do from = 0, last_pe
      do to = 0, last_pe
        if ((from == me) .eqv. (to == me)) cycle
        done = 0
        do while (done < size(mine))
          if (from == me) count = c_write(pipes(2, from, to), mine(done + 1:), size(mine) - done)
          if (to == me) count = c_read(pipes(1, from, to), ade_bytes(done + 1:, from + 1), size(mine) - done)
          if (count <= 0) error stop 'another PE has stopped'
          done = done + count
        end do
      end do
    end do
  end subroutine

  ! All PEs must come to the same directives in the same order.
  subroutine ade_meet(line)
    integer, intent(in) :: line
    call ade_gather(line)
    if (any(transfer(ade_bytes, [line]) /= line)) error stop 'the PEs have gone different ways'
  end subroutine

  subroutine ade_store(x, value)
    type(*), target :: x(..)
    integer(1), intent(in) :: value(:)
    integer(1), pointer :: bytes(:)
    bytes => bytes_of(x)
    bytes = value
  end subroutine

  subroutine ade_poison(x, dimension, lower, partition)
    type(*), target :: x(..)
    integer, intent(in) :: dimension, lower, partition(3)
    call ade_store(x, merge(bytes_of(x), poison, owners(x, dimension, lower, partition) == me))
  end subroutine

  ! The array as its owners have it.
  function whole(x, dimension, lower, partition)
    type(*), target :: x(..)
    integer, intent(in) :: dimension, lower, partition(3)
    integer(1), allocatable :: whole(:)
    integer, allocatable :: pe(:)
    pe = owners(x, dimension, lower, partition)
    call ade_gather(x)
    whole = merge(ade_bytes(:, 1), merge(ade_bytes(:, 2), ade_bytes(:, 3), pe == 1), pe == 0)
  end function

  ! A global name shows what the PEs had at the last barrier.
  subroutine ade_publish(global, x, dimension, lower, partition)
    type(*), target :: global(..), x(..)
    integer, intent(in) :: dimension, lower, partition(3)
    call ade_store(global, whole(x, dimension, lower, partition))
  end subroutine

  subroutine ade_unify(x, dimension, lower, partition, tag)
    type(*), target :: x(..)
    integer, intent(in) :: dimension, lower, partition(3), tag
    call ade_move(x, whole(x, dimension, lower, partition), tag)
  end subroutine

  ! The target is poisoned until ade_wait.
  subroutine ade_move(to, from, tag)
    type(*), target :: to(..), from(..)
    integer, intent(in) :: tag
    integer(1), pointer :: places(:), values(:)
    integer :: k
    places => bytes_of(to)
    values => bytes_of(from)
    do k = 1, size(places)
      if (pending_count == size(pending)) pending = [pending, pending]
      pending_count = pending_count + 1
      pending(pending_count) = in_flight(places(k), values(k), tag)
    end do
    places = poison
  end subroutine

  subroutine ade_wait(tag)
    integer, intent(in) :: tag
    integer :: k, left
    left = 0
    do k = 1, pending_count
      if (pending(k)%tag == tag) then
        pending(k)%place = pending(k)%value
      else
        left = left + 1
        pending(left) = pending(k)
      end if
    end do
    pending_count = left
  end subroutine

  subroutine ade_broadcast(x, flag)
    type(*), target :: x(..)
    logical, intent(in) :: flag
    logical :: flags(last_pe + 1)
    call ade_gather(flag)
    flags = transfer(ade_bytes, flags)
    if (count(flags) /= 1) error stop 'a broadcast needs one sender'
    call ade_gather(x)
    call ade_store(x, ade_bytes(:, findloc(flags, .true., 1)))
  end subroutine
end module

program three_pes
  use ade_pes
  call ade_start
  call ade_main
end program
