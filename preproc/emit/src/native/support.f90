! What a program needs besides its own code: memory, checks, and a way to stop from a parallel block.
module ade_support
  use, intrinsic :: iso_c_binding, only: c_associated, c_f_pointer, c_int, c_intptr_t, c_loc, c_ptr, c_size_t
  use, intrinsic :: iso_fortran_env, only: error_unit, int8, int64
  !$ use omp_lib, only: omp_get_max_threads
  implicit none
  private
  public :: ade_fail, ade_zeros, ade_to_line, ade_planes_suffice, ade_in_bounds, ade_ask_stop, ade_stop_if_asked

  ! Whether a segment has met a STOP statement, and what the statement holds.
  logical, public, volatile :: ade_stopping = .false.
  integer, public :: ade_stop_code = 0
  character(len=1024), public :: ade_stop_message = ''

  interface
    function calloc(count, bytes) bind(c)
      import :: c_ptr, c_size_t
      integer(c_size_t), value :: count, bytes
      type(c_ptr) :: calloc
    end function calloc

    function madvise(address, bytes, advice) bind(c)
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: address
      integer(c_size_t), value :: bytes
      integer(c_int), value :: advice
      integer(c_int) :: madvise
    end function madvise
  end interface

contains

  subroutine ade_fail(message)
    character(len=*), intent(in) :: message
    !$omp critical (ade_failure)
    write (error_unit, '(2a)') 'error: ', message
    stop 1
    !$omp end critical (ade_failure)
  end subroutine ade_fail

  ! New memory for an array. A cache line starts lead bytes into it, at another place in a page than in the last few.
  function ade_zeros(bytes, lead, name) result(address)
    integer(int64), intent(in) :: bytes, lead
    character(len=*), intent(in) :: name
    type(c_ptr) :: address
    integer(int64), parameter :: page = 4096, stagger = 11*64
    ! Linux's MADV_HUGEPAGE. No other meaning of the number can harm pages that are not yet in use.
    integer(c_int), parameter :: huge_pages = 14
    integer(int64), save :: count = 0
    integer(int8), pointer, contiguous :: memory(:)
    integer(int64) :: start
    integer :: status
    character(len=20) :: digits

    ! Pages come as they are first touched, so each lies near the thread that uses it.
    address = calloc(int(bytes + 2*page, c_size_t), 1_c_size_t)
    if (.not. c_associated(address)) then
      write (digits, '(i0)') bytes
      call ade_fail('cannot allocate ' // trim(digits) // ' bytes for ' // name)
    end if
    call c_f_pointer(address, memory, [bytes + 2*page])
    start = 1 + modulo(-int(transfer(address, 0_c_intptr_t), int64), page)
    status = madvise(c_loc(memory(start)), int(bytes, c_size_t), huge_pages)
    start = start + modulo(count*stagger - lead, page)
    count = count + 1
    address = c_loc(memory(start))
  end function ade_zeros

  ! The bytes from the start of an array to the next cache line.
  integer function ade_to_line(array)
    type(*), target :: array(*)
    ade_to_line = int(modulo(-transfer(c_loc(array), 0_c_intptr_t), 64_c_intptr_t))
  end function ade_to_line

  ! Whether each thread can have planes of its own, and about as many as the others.
  logical function ade_planes_suffice(planes)
    integer(int64), intent(in) :: planes
    integer :: threads
    threads = 1
    !$ threads = omp_get_max_threads()
    ade_planes_suffice = planes >= 8*threads
  end function ade_planes_suffice

  function ade_in_bounds(subscript, lower, upper, what) result(same)
    integer(int64), intent(in) :: subscript, lower, upper
    character(len=*), intent(in) :: what
    integer(int64) :: same
    character(len=80) :: numbers
    same = subscript
    if (subscript < lower .or. subscript > upper) then
      write (numbers, '(3(a, i0))') ' is ', subscript, ', outside ', lower, ':', upper
      call ade_fail(what // trim(numbers))
    end if
  end function ade_in_bounds

  ! STOP in a parallel block. The program ends when the threads have left the block.
  subroutine ade_ask_stop(code, message)
    integer, intent(in), optional :: code
    character(len=*), intent(in), optional :: message
    !$omp critical (ade_stop_request)
    if (.not. ade_stopping) then
      if (present(code)) ade_stop_code = code
      if (present(message)) ade_stop_message = message
      ade_stopping = .true.
    end if
    !$omp end critical (ade_stop_request)
  end subroutine ade_ask_stop

  subroutine ade_stop_if_asked()
    if (.not. ade_stopping) return
    if (ade_stop_message /= '') stop trim(ade_stop_message)
    if (ade_stop_code /= 0) stop ade_stop_code
    stop
  end subroutine ade_stop_if_asked

end module ade_support
