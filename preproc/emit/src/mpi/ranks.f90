! The ranks: starting and ending, and keeping replicated variables the same on all of them.
module ade_ranks
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
  use, intrinsic :: iso_fortran_env, only: int8, int64
  !$ use omp_lib, only: omp_get_num_procs, omp_set_num_threads
  use mpi
  use mpi, only: ade_integer1 => MPI_INTEGER1, ade_integer2 => MPI_INTEGER2, ade_integer4 => MPI_INTEGER4, &
      ade_integer8 => MPI_INTEGER8, ade_real4 => MPI_REAL4, ade_real8 => MPI_REAL8, ade_bits => MPI_BYTE, &
      ade_sum => MPI_SUM, ade_product => MPI_PROD, ade_min => MPI_MIN, ade_max => MPI_MAX, &
      ade_and => MPI_BAND, ade_or => MPI_BOR, ade_xor => MPI_BXOR
  implicit none
  private
  public :: ade_start_ranks, ade_end_ranks, ade_leads, ade_broadcast, ade_reduce, ade_clear, ade_remember, ade_merge
  public :: ade_integer1, ade_integer2, ade_integer4, ade_integer8, ade_real4, ade_real8, ade_bits
  public :: ade_sum, ade_product, ade_min, ade_max, ade_and, ade_or, ade_xor

  integer, public, protected :: ade_world, ade_rank = 0, ade_size = 1
  logical :: started_mpi = .false.

  ! MPI counts in 32 bits, so larger variables travel in pieces of this many bytes.
  integer(int64), parameter :: piece = 2_int64**28

  ! A stack of the values that variables had before a block.
  type :: snapshot
    integer(int8), allocatable :: bytes(:)
    type(snapshot), pointer :: below
  end type snapshot
  type(snapshot), pointer :: newest => null()

contains

  subroutine ade_start_ranks()
    logical :: running
    integer :: provided, error
    call MPI_Initialized(running, error)
    started_mpi = .not. running
    if (started_mpi) call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
    call MPI_Comm_dup(MPI_COMM_WORLD, ade_world, error)
    call MPI_Comm_rank(ade_world, ade_rank, error)
    call MPI_Comm_size(ade_world, ade_size, error)
    !$ call share_cores()
  end subroutine ade_start_ranks

  ! Unless OMP_NUM_THREADS says otherwise, the ranks on a node divide among them the cores that each may use.
  !$ subroutine share_cores()
  !$   integer :: node, neighbours, length, error
  !$   call MPI_Comm_split_type(ade_world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node, error)
  !$   call MPI_Comm_size(node, neighbours, error)
  !$   call MPI_Comm_free(node, error)
  !$   call get_environment_variable('OMP_NUM_THREADS', length=length)
  !$   if (length == 0) call omp_set_num_threads(max(1, omp_get_num_procs()/neighbours))
  !$ end subroutine share_cores

  subroutine ade_end_ranks()
    integer :: error
    call MPI_Comm_free(ade_world, error)
    if (started_mpi) call MPI_Finalize(error)
  end subroutine ade_end_ranks

  ! Whether this rank runs the host's statements.
  logical function ade_leads()
    ade_leads = ade_rank == 0
  end function ade_leads

  ! The bytes of a scalar or an array whose elements have the given width.
  function bytes_of(variable, width) result(bytes)
    type(*), dimension(..), contiguous, target :: variable
    integer, intent(in) :: width
    integer(int8), pointer, contiguous :: bytes(:)
    integer(int8), target, save :: none(0)
    bytes => none
    if (size(variable, kind=int64)*width > 0) call c_f_pointer(c_loc(variable), bytes, [size(variable, kind=int64)*width])
  end function bytes_of

  ! Gives every rank the value that rank 0 has, or the rank named.
  subroutine ade_broadcast(variable, width, from)
    type(*), dimension(..), contiguous, target :: variable
    integer, intent(in) :: width
    integer, intent(in), optional :: from
    integer(int8), pointer, contiguous :: bytes(:)
    integer(int64) :: done, count
    integer :: root, error
    root = 0
    if (present(from)) root = from
    bytes => bytes_of(variable, width)
    do done = 0, size(bytes, kind=int64) - 1, piece
      count = min(piece, size(bytes, kind=int64) - done)
      call MPI_Bcast(bytes(done + 1:done + count), int(count), ade_bits, root, ade_world, error)
    end do
  end subroutine ade_broadcast

  ! Combines the values of all ranks. Only operators that do not round come here, so their order does not matter.
  subroutine ade_reduce(variable, width, datatype, operator)
    type(*), dimension(..), contiguous, target :: variable
    integer, intent(in) :: width, datatype, operator
    integer(int8), pointer, contiguous :: bytes(:)
    integer(int64) :: done, count
    integer :: unit, error
    call MPI_Type_size(datatype, unit, error)
    bytes => bytes_of(variable, width)
    do done = 0, size(bytes, kind=int64) - 1, piece
      count = min(piece, size(bytes, kind=int64) - done)
      call MPI_Allreduce(MPI_IN_PLACE, bytes(done + 1:done + count), int(count/unit), datatype, operator, &
          ade_world, error)
    end do
  end subroutine ade_reduce

  subroutine ade_clear(variable, width)
    type(*), dimension(..), contiguous, target :: variable
    integer, intent(in) :: width
    integer(int8), pointer, contiguous :: bytes(:)
    bytes => bytes_of(variable, width)
    bytes = 0
  end subroutine ade_clear

  ! Comes before a block in which ranks assign different elements of the variable.
  subroutine ade_remember(variable, width)
    type(*), dimension(..), contiguous, target :: variable
    integer, intent(in) :: width
    type(snapshot), pointer :: next
    if (ade_size == 1) return
    allocate (next)
    allocate (next%bytes, source=bytes_of(variable, width))
    next%below => newest
    newest => next
  end subroutine ade_remember

  ! Comes after that block, for the variable last remembered. Each bit was changed by one rank at most, so the
  ! exclusive or of rank 0's value and the changes of the others is the result.
  subroutine ade_merge(variable, width)
    type(*), dimension(..), contiguous, target :: variable
    integer, intent(in) :: width
    integer(int8), pointer, contiguous :: bytes(:)
    type(snapshot), pointer :: old
    if (ade_size == 1) return
    old => newest
    newest => old%below
    bytes => bytes_of(variable, width)
    if (ade_rank /= 0) call flip(bytes, old%bytes)
    deallocate (old)
    call ade_reduce(variable, width, ade_bits, ade_xor)
  end subroutine ade_merge

  subroutine flip(bytes, mask)
    integer(int8), intent(inout), contiguous :: bytes(:)
    integer(int8), intent(in), contiguous :: mask(:)
    bytes = ieor(bytes, mask)
  end subroutine flip

end module ade_ranks
