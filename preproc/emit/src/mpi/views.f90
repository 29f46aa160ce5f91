! Which rank owns which segments, and where it keeps them. Indices are always those of the whole array.
module ade_views
  use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr
  use, intrinsic :: iso_fortran_env, only: int64
  use ade_support, only: ade_zeros
  use ade_ranks, only: ade_rank
  implicit none
  private
  public :: ade_span, ade_overlap, ade_is_empty, ade_divide, ade_clip, ade_describe, ade_owned, ade_lay_out
  public :: ade_allocate, ade_holds, ade_offset

  integer, parameter, public :: ade_most_dims = 15
  ! The directions are 1 to 3. In the host's view, rank 0 owns everything.
  integer, parameter, public :: ade_host = 0

  ! Dimensions that an array does not have are 1:1.
  type, public :: ade_box
    integer(int64) :: first(ade_most_dims) = 1, last(ade_most_dims) = 1
  end type ade_box

  ! A region, and the ranks as a grid of rows by columns. The lower of a view's two parallel axes is cut into rows,
  ! and the higher into columns. One row makes slabs; a 2-D region has only columns.
  type, public :: ade_grid
    integer :: axes, rows, columns
    type(ade_box) :: region
  end type ade_grid

  type, public :: ade_view
    type(ade_grid) :: grid
    integer :: direction, width
    ! The dimensions as they lie in memory, fastest first.
    integer, allocatable :: order(:)
    type(ade_box) :: declared, mine
    ! The upper bounds of this rank's storage, which is padded, and the bytes from one element to the next.
    integer(int64) :: top(ade_most_dims), stride(ade_most_dims), bytes
    type(c_ptr) :: address = c_null_ptr
    ! Views with the same number share their storage.
    integer :: storage = 0
  end type ade_view

contains

  pure function ade_span(first, last) result(box)
    integer(int64), intent(in) :: first(:), last(:)
    type(ade_box) :: box
    box%first(:size(first)) = first
    box%last(:size(last)) = last
  end function ade_span

  pure function ade_overlap(a, b) result(box)
    type(ade_box), intent(in) :: a, b
    type(ade_box) :: box
    box = ade_box(max(a%first, b%first), min(a%last, b%last))
  end function ade_overlap

  pure logical function ade_is_empty(box)
    type(ade_box), intent(in) :: box
    ade_is_empty = any(box%last < box%first)
  end function ade_is_empty

  ! Slabs while every rank gets one, and beyond that the pencils that leave the busiest rank the least to do.
  pure function ade_divide(first, last, ranks) result(grid)
    integer(int64), intent(in) :: first(:), last(:)
    integer, intent(in) :: ranks
    type(ade_grid) :: grid
    integer(int64) :: extent(size(first))
    integer :: rows
    grid = ade_grid(size(first), 1, ranks, ade_span(first, last))
    extent = last - first + 1
    if (grid%axes == 2) return
    if (ranks <= minval(extent(2:3))) return
    do rows = 2, ranks
      if (mod(ranks, rows) /= 0) cycle
      if (load(rows) < load(grid%rows)) grid%rows = rows
    end do
    grid%columns = ranks/grid%rows
  contains
    pure integer(int64) function load(rows)
      integer, intent(in) :: rows
      integer(int64) :: by_rows(3), by_columns(3)
      by_rows = (extent + rows - 1)/rows
      by_columns = (extent + ranks/rows - 1)/(ranks/rows)
      load = extent(1)*by_rows(2)*by_columns(3) + by_rows(1)*extent(2)*by_columns(3) &
          + by_rows(1)*by_columns(2)*extent(3)
    end function load
  end function ade_divide

  ! Into how many parts a direction's view cuts an axis, and which of them a rank has.
  pure subroutine cut(grid, direction, axis, rank, parts, part)
    type(ade_grid), intent(in) :: grid
    integer, intent(in) :: direction, axis, rank
    integer, intent(out) :: parts, part
    if (axis == direction) then
      parts = 1
      part = 0
    else if (axis == merge(grid%axes - 1, grid%axes, direction == grid%axes)) then
      parts = grid%columns
      part = rank/grid%rows
    else
      parts = grid%rows
      part = mod(rank, grid%rows)
    end if
  end subroutine cut

  ! Narrows low:high to the indices that a rank owns. Parts differ in length by one at most, the longer first, and
  ! an index outside the region belongs to the nearest part.
  pure subroutine narrow(grid, direction, axis, rank, low, high)
    type(ade_grid), intent(in) :: grid
    integer, intent(in) :: direction, axis, rank
    integer(int64), intent(inout) :: low, high
    integer(int64) :: extent, used
    integer :: parts, part
    call cut(grid, direction, axis, rank, parts, part)
    extent = max(grid%region%last(axis) - grid%region%first(axis) + 1, 1_int64)
    used = min(int(parts, int64), extent)
    if (part > 0) low = max(low, start(part))
    if (part + 1 < used) high = min(high, start(part + 1) - 1)
    if (part >= used) high = low - 1
  contains
    pure integer(int64) function start(part)
      integer, intent(in) :: part
      start = grid%region%first(axis) + part*(extent/used) + min(int(part, int64), mod(extent, used))
    end function start
  end subroutine narrow

  ! The first and the last value, as bounds of a DO loop with the same step, of this rank's part of a range.
  pure function ade_clip(grid, direction, axis, first, last, step) result(bounds)
    type(ade_grid), intent(in) :: grid
    integer, intent(in) :: direction, axis
    integer(int64), intent(in) :: first, last, step
    integer(int64) :: bounds(2), low, high
    low = merge(first, last, step > 0)
    high = merge(last, first, step > 0)
    call narrow(grid, direction, axis, ade_rank, low, high)
    bounds = merge([low, high], [high, low], step > 0)
    bounds(1) = bounds(1) + modulo(first - bounds(1), step)
  end function ade_clip

  pure function ade_owned(view, rank) result(box)
    type(ade_view), intent(in) :: view
    integer, intent(in) :: rank
    type(ade_box) :: box
    integer :: axis
    box = view%declared
    if (view%direction == ade_host) then
      if (rank /= 0) box%last = box%first - 1
      return
    end if
    do axis = 1, view%grid%axes
      call narrow(view%grid, view%direction, axis, rank, box%first(axis), box%last(axis))
    end do
  end function ade_owned

  ! The view of an array with bounds first:last and elements of the given width.
  subroutine ade_describe(view, grid, direction, width, first, last)
    type(ade_view), intent(out) :: view
    type(ade_grid), intent(in) :: grid
    integer, intent(in) :: direction, width
    integer(int64), intent(in) :: first(:), last(:)
    view%grid = grid
    view%direction = direction
    view%width = width
    view%declared = ade_span(first, last)
    view%mine = ade_owned(view, ade_rank)
  end subroutine ade_describe

  ! A dimension that the rank has whole ends at padded. One that is cut grows by one if the next would otherwise fall
  ! into few sets of a cache; x gets an odd number of cache lines, with room for a last vector to run past the end.
  subroutine ade_lay_out(view, order, padded)
    type(ade_view), intent(inout) :: view
    integer, intent(in) :: order(:)
    integer(int64), intent(in) :: padded(:)
    integer, parameter :: spare = 7
    integer(int64), parameter :: bad_stride = 512
    integer :: n, dim, line
    view%order = order
    view%top = view%mine%last
    view%stride = 0
    view%bytes = view%width
    do n = 1, size(order)
      dim = order(n)
      associate (first => view%mine%first(dim), top => view%top(dim))
        if (first == view%declared%first(dim) .and. top == view%declared%last(dim)) then
          top = padded(dim)
        else if (n == 1 .and. top >= first) then
          line = max(64/view%width, 1)
          top = first + ior((top - first + spare + line)/line, 1_int64)*line - 1
        else if (n < size(order) .and. top >= first) then
          if (mod((top - first + 1)*view%bytes, bad_stride) == 0) top = top + 1
        end if
        view%stride(dim) = view%bytes
        view%bytes = view%bytes*max(top - first + 1, 0_int64)
      end associate
    end do
  end subroutine ade_lay_out

  ! Gives a view the storage of an earlier view of its array, if that has the same owners, and else its own.
  ! The element at x = start, or the rank's first, starts a cache line.
  subroutine ade_allocate(view, start, name, earlier)
    integer(int64), intent(in) :: start
    type(ade_view), intent(inout) :: view
    character(len=*), intent(in) :: name
    type(ade_view), intent(in), optional :: earlier(:)
    integer, save :: count = 0
    integer :: n
    if (present(earlier)) then
      do n = 1, size(earlier)
        if (all(parts_of(view) == parts_of(earlier(n)))) then
          view%address = earlier(n)%address
          view%storage = earlier(n)%storage
          return
        end if
      end do
    end if
    view%address = ade_zeros(view%bytes, max(start - view%mine%first(1), 0_int64)*view%width, name)
    count = count + 1
    view%storage = count
  end subroutine ade_allocate

  pure function parts_of(view) result(parts)
    type(ade_view), intent(in) :: view
    integer :: parts(view%grid%axes), axis, part
    do axis = 1, view%grid%axes
      call cut(view%grid, view%direction, axis, 0, parts(axis), part)
    end do
  end function parts_of

  ! Whether this rank owns the elements with this subscript.
  pure logical function ade_holds(view, dim, subscript)
    type(ade_view), intent(in) :: view
    integer, intent(in) :: dim
    integer(int64), intent(in) :: subscript
    ade_holds = view%mine%first(dim) <= subscript .and. subscript <= view%mine%last(dim)
  end function ade_holds

  ! The bytes that lie before a box in this rank's storage.
  pure integer(int64) function ade_offset(view, box)
    type(ade_view), intent(in) :: view
    type(ade_box), intent(in) :: box
    ade_offset = sum((box%first - view%mine%first)*view%stride)
  end function ade_offset

end module ade_views
