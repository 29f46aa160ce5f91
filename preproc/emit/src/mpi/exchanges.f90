! PASS and SYNC. An exchange is one message for each pair of ranks, straight from the storage of one view to that of
! another. Its datatypes and requests are made when it first runs.
module ade_exchanges
  use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_loc, c_null_ptr, c_ptr
  use, intrinsic :: iso_fortran_env, only: int8, int64
  use mpi
  use ade_ranks, only: ade_rank, ade_size, ade_world
  use ade_views
  implicit none
  private
  public :: ade_add, ade_pass, ade_sync, ade_pass_host, ade_settle, ade_end_exchanges, ade_datatype

  type :: part
    type(ade_view), pointer :: from, to
    type(ade_box) :: box
  end type part

  type, public :: ade_exchange
    private
    type(part), allocatable :: parts(:)
    integer, allocatable :: requests(:), datatypes(:)
    logical :: under_way = .false.
    ! Where the host's variable lay when the datatypes were made.
    type(c_ptr) :: host = c_null_ptr
    type(ade_exchange), pointer :: next => null()
  end type ade_exchange

  ! A box as runs of bytes, repeated along some dimensions.
  type :: pattern
    integer(int64) :: run
    integer, allocatable :: dims(:)
  end type pattern

  type(ade_exchange), pointer :: all_exchanges => null()

contains

  ! Makes the exchange refresh a box of one view from another.
  subroutine ade_add(exchange, from, to, first, last)
    type(ade_exchange), intent(inout), target :: exchange
    type(ade_view), intent(in), target :: from, to
    integer(int64), intent(in) :: first(:), last(:)
    if (.not. allocated(exchange%parts)) then
      allocate (exchange%parts(0))
      exchange%next => all_exchanges
      all_exchanges => exchange
    end if
    if (from%storage /= to%storage) call add_new(exchange, part(from, to, ade_span(first, last)))
  end subroutine ade_add

  ! Leaves out what the exchange already brings to the same storage, for another view.
  recursive subroutine add_new(exchange, new)
    type(ade_exchange), intent(inout) :: exchange
    type(part), intent(in) :: new
    type(ade_box) :: both, rest, below, above
    integer :: n, dim
    if (ade_is_empty(new%box)) return
    do n = 1, size(exchange%parts)
      both = ade_overlap(new%box, exchange%parts(n)%box)
      if (exchange%parts(n)%to%storage /= new%to%storage .or. ade_is_empty(both)) cycle
      rest = new%box
      do dim = 1, ade_most_dims
        below = rest
        below%last(dim) = both%first(dim) - 1
        above = rest
        above%first(dim) = both%last(dim) + 1
        call add_new(exchange, part(new%from, new%to, below))
        call add_new(exchange, part(new%from, new%to, above))
        rest%first(dim) = both%first(dim)
        rest%last(dim) = both%last(dim)
      end do
      return
    end do
    exchange%parts = [exchange%parts, new]
  end subroutine add_new

  subroutine ade_pass(exchange)
    type(ade_exchange), intent(inout) :: exchange
    integer :: n, error
    call ade_sync(exchange)
    if (.not. allocated(exchange%requests)) call make_messages(exchange)
    ! Messages match in the order in which they start, so one tag serves all.
    do n = 1, size(exchange%requests)
      call MPI_Start(exchange%requests(n), error)
    end do
    exchange%under_way = size(exchange%requests) > 0
    do n = 1, size(exchange%parts)
      call copy_own(exchange%parts(n))
    end do
  end subroutine ade_pass

  subroutine ade_sync(exchange)
    type(ade_exchange), intent(inout) :: exchange
    integer :: error
    if (exchange%under_way) call MPI_Waitall(size(exchange%requests), exchange%requests, MPI_STATUSES_IGNORE, error)
    exchange%under_way = .false.
  end subroutine ade_sync

  ! A scatter or a gather. It ends before the call does, for only here does the compiler know that the variable is in use.
  subroutine ade_pass_host(exchange, host, variable)
    type(ade_exchange), intent(inout) :: exchange
    type(ade_view), intent(inout), target :: host
    type(*), dimension(..), contiguous, target :: variable
    host%address = c_loc(variable)
    if (.not. c_associated(exchange%host, host%address)) call free_messages(exchange)
    exchange%host = host%address
    call ade_settle(exchange%parts(1)%to)
    call ade_pass(exchange)
    call ade_sync(exchange)
  end subroutine ade_pass_host

  ! Comes before a view is written: waits for the exchanges of other views that share its storage.
  subroutine ade_settle(view)
    type(ade_view), intent(in) :: view
    type(ade_exchange), pointer :: exchange
    integer :: n
    exchange => all_exchanges
    do while (associated(exchange))
      do n = 1, merge(size(exchange%parts), 0, exchange%under_way)
        if (any(view%storage == [exchange%parts(n)%from%storage, exchange%parts(n)%to%storage])) call ade_sync(exchange)
      end do
      exchange => exchange%next
    end do
  end subroutine ade_settle

  subroutine ade_end_exchanges()
    do while (associated(all_exchanges))
      call ade_sync(all_exchanges)
      call free_messages(all_exchanges)
      all_exchanges => all_exchanges%next
    end do
  end subroutine ade_end_exchanges

  ! Each rank starts with the ranks next to it, so that not all send to the same one at once.
  subroutine make_messages(exchange)
    type(ade_exchange), intent(inout) :: exchange
    integer :: distance
    allocate (exchange%requests(0), exchange%datatypes(0))
    do distance = 1, ade_size - 1
      call make_message(exchange, modulo(ade_rank - distance, ade_size), ade_rank)
    end do
    do distance = 1, ade_size - 1
      call make_message(exchange, ade_rank, modulo(ade_rank + distance, ade_size))
    end do
  end subroutine make_messages

  subroutine make_message(exchange, sender, receiver)
    type(ade_exchange), intent(inout) :: exchange
    integer, intent(in) :: sender, receiver
    integer(MPI_ADDRESS_KIND) :: addresses(size(exchange%parts))
    integer :: datatypes(size(exchange%parts)), count, n, whole, request, error
    integer(int8), pointer, contiguous :: bytes(:)
    type(ade_view), pointer :: here
    type(ade_box) :: box
    count = 0
    do n = 1, size(exchange%parts)
      box = route(exchange%parts(n), sender, receiver)
      if (ade_is_empty(box)) cycle
      here => exchange%parts(n)%to
      if (sender == ade_rank) here => exchange%parts(n)%from
      count = count + 1
      datatypes(count) = ade_datatype(here, box, exchange%parts(n)%to%order)
      bytes => storage_from(here, box)
      call MPI_Get_address(bytes, addresses(count), error)
    end do
    if (count == 0) return
    call MPI_Type_create_struct(count, [(1, n = 1, count)], addresses, datatypes, whole, error)
    call MPI_Type_commit(whole, error)
    do n = 1, count
      call MPI_Type_free(datatypes(n), error)
    end do
    if (sender == ade_rank) then
      call MPI_Send_init(MPI_BOTTOM, 1, whole, receiver, 0, ade_world, request, error)
    else
      call MPI_Recv_init(MPI_BOTTOM, 1, whole, sender, 0, ade_world, request, error)
    end if
    exchange%requests = [exchange%requests, request]
    exchange%datatypes = [exchange%datatypes, whole]
  end subroutine make_message

  subroutine free_messages(exchange)
    type(ade_exchange), intent(inout) :: exchange
    integer :: n, error
    if (.not. allocated(exchange%requests)) return
    do n = 1, size(exchange%requests)
      call MPI_Request_free(exchange%requests(n), error)
      call MPI_Type_free(exchange%datatypes(n), error)
    end do
    deallocate (exchange%requests, exchange%datatypes)
  end subroutine free_messages

  ! What one rank has of a part and another needs.
  pure function route(moved, sender, receiver) result(box)
    type(part), intent(in) :: moved
    integer, intent(in) :: sender, receiver
    type(ade_box) :: box
    box = ade_overlap(moved%box, ade_overlap(ade_owned(moved%from, sender), ade_owned(moved%to, receiver)))
  end function route

  function storage_from(view, box) result(bytes)
    type(ade_view), intent(in) :: view
    type(ade_box), intent(in) :: box
    integer(int8), pointer, contiguous :: bytes(:), whole(:)
    call c_f_pointer(view%address, whole, [view%bytes])
    bytes => whole(ade_offset(view, box) + 1:)
  end function storage_from

  ! Goes through the dimensions in the given order, in the longest runs that two views allow and MPI can count.
  pure function runs_of(box, order, a, b) result(runs)
    type(ade_box), intent(in) :: box
    integer, intent(in) :: order(:)
    type(ade_view), intent(in) :: a, b
    type(pattern) :: runs
    integer(int64) :: count
    integer :: n
    runs%run = a%width
    allocate (runs%dims(0))
    do n = 1, size(order)
      count = box%last(order(n)) - box%first(order(n)) + 1
      if (count == 1) cycle
      if (size(runs%dims) == 0 .and. all(runs%run == [a%stride(order(n)), b%stride(order(n))]) &
          .and. runs%run*count <= huge(n)) then
        runs%run = runs%run*count
      else
        runs%dims = [runs%dims, order(n)]
      end if
    end do
  end function runs_of

  ! A box of this rank's storage, from the box's first element.
  integer function ade_datatype(view, box, order) result(datatype)
    type(ade_view), intent(in) :: view
    type(ade_box), intent(in) :: box
    integer, intent(in) :: order(:)
    type(pattern) :: runs
    integer :: n, dim, inner, error
    runs = runs_of(box, order, view, view)
    call MPI_Type_contiguous(int(runs%run), MPI_BYTE, datatype, error)
    do n = 1, size(runs%dims)
      dim = runs%dims(n)
      inner = datatype
      call MPI_Type_create_hvector(int(box%last(dim) - box%first(dim) + 1), 1, &
          int(view%stride(dim), MPI_ADDRESS_KIND), inner, datatype, error)
      call MPI_Type_free(inner, error)
    end do
  end function ade_datatype

  ! What stays on this rank needs no message.
  subroutine copy_own(moved)
    type(part), intent(in) :: moved
    type(ade_box) :: box
    type(pattern) :: runs
    integer(int8), pointer, contiguous :: to(:), from(:)
    integer(int64), dimension(ade_most_dims) :: counts, to_strides, from_strides
    integer(int64) :: i
    integer :: n
    box = route(moved, ade_rank, ade_rank)
    if (ade_is_empty(box)) return
    runs = runs_of(box, moved%to%order, moved%to, moved%from)
    n = size(runs%dims)
    counts = 1
    to_strides = 0
    from_strides = 0
    counts(:n) = box%last(runs%dims) - box%first(runs%dims) + 1
    to_strides(:n) = moved%to%stride(runs%dims)
    from_strides(:n) = moved%from%stride(runs%dims)
    to => storage_from(moved%to, box)
    from => storage_from(moved%from, box)
    n = max(n, 1)
    !$omp parallel do schedule(static) if (runs%run*product(counts) > 2**17)
    do i = 0, counts(n) - 1
      call copy_runs(to(1 + i*to_strides(n):), from(1 + i*from_strides(n):), n - 1, runs%run, counts, &
          to_strides, from_strides)
    end do
  end subroutine copy_own

  recursive subroutine copy_runs(to, from, n, run, counts, to_strides, from_strides)
    integer(int8), intent(inout) :: to(0:*)
    integer(int8), intent(in) :: from(0:*)
    integer, value :: n
    integer(int64), value :: run
    integer(int64), intent(in) :: counts(*), to_strides(*), from_strides(*)
    integer(int64) :: i
    if (n == 0) then
      to(:run - 1) = from(:run - 1)
    else
      do i = 0, counts(n) - 1
        call copy_runs(to(i*to_strides(n)), from(i*from_strides(n)), n - 1, run, counts, to_strides, from_strides)
      end do
    end if
  end subroutine copy_runs

end module ade_exchanges
