! Obeys a script of I/O commands and reports each outcome on one line; script.rs does the same with the library.
program oracle
  implicit none
  integer(1) :: bytes(64), i1(64)
  integer(2) :: i2(32)
  integer(4) :: i4(16)
  integer(8) :: i8(8)
  real(4) :: r4(16)
  real(8) :: r8(8)
  complex(4) :: c4(8)
  complex(8) :: c8(4)
  logical(4) :: l4(16)
  character(8) :: a8(8)
  equivalence (bytes, i1, i2, i4, i8, r4, r8, c4, c8, l4, a8)
  character(1000) :: format, text
  character(120) :: internal(3)
  character(16) :: verb, item, words(7)
  logical :: flags(3)
  integer :: count, unit, rec, status, numbers(3), k

  do
    read (*, '(a)', end=9) text
    read (text, *) verb, item, count, unit, rec
    read (*, '(a/a/64z2)') format, text, bytes
    select case (verb)
    case ('write', 'read')
      internal = [text(:120), text(121:240), text(241:360)]
      call transfer
      if (status /= 0) then
        print '(i0)', status
      else if (verb == 'read') then
        print '(a,64z2.2)', '0 ', bytes
      else if (unit < 0) then
        print '(a,3(a,"|"))', '0 ', (trim(internal(k)), k = 1, 3)
      else
        print '(a)', '0'
      end if
      cycle
    case ('open')
      read (text, *) words(1:5)
      if (rec > 0) then
        open (unit, file=words(1), status=words(2), access=words(3), form=words(4), action=words(5), recl=rec, &
              iostat=status)
      else
        open (unit, file=words(1), status=words(2), access=words(3), form=words(4), action=words(5), iostat=status)
      end if
    case ('close')
      close (unit, status=text, iostat=status)
    case ('rewind')
      rewind (unit, iostat=status)
    case ('backspace')
      backspace (unit, iostat=status)
    case ('endfile')
      endfile (unit, iostat=status)
    case ('inquire')
#define ANSWERS exist=flags(1), opened=flags(2), named=flags(3), number=numbers(1), recl=numbers(2), \
      nextrec=numbers(3), access=words(1), sequential=words(2), direct=words(3), form=words(4), \
      formatted=words(5), unformatted=words(6), blank=words(7)
      if (unit < 0) inquire (file=text, ANSWERS)
      if (unit >= 0) inquire (unit, ANSWERS)
      print '(3(l1,1x),3(i0,1x),7(a,:,1x))', flags, numbers, (trim(words(k)), k = 1, 7)
      cycle
    end select
    print '(i0)', status
  end do
9 continue

contains

#define EDITED(verb, where, items) \
    if (format == '*') then; verb (where, *, iostat=status) items; \
    else; verb (where, format, iostat=status) items; end if
#define ANYWHERE(verb, items) \
    if (unit < 0) then; EDITED(verb, internal, items); \
    else if (rec /= 0 .and. format == '') then; verb (unit, rec=rec, iostat=status) items; \
    else if (rec /= 0) then; verb (unit, format, rec=rec, iostat=status) items; \
    else if (format == '') then; verb (unit, iostat=status) items; \
    else; EDITED(verb, unit, items); end if
#define EITHER(items) if (verb == 'read') then; ANYWHERE(read, items); else; ANYWHERE(write, items); end if

  subroutine transfer
    select case (item)
    case ('i1'); EITHER(i1(:count))
    case ('i2'); EITHER(i2(:count))
    case ('i4'); EITHER(i4(:count))
    case ('i8'); EITHER(i8(:count))
    case ('r4'); EITHER(r4(:count))
    case ('r8'); EITHER(r8(:count))
    case ('c4'); EITHER(c4(:count))
    case ('c8'); EITHER(c8(:count))
    case ('l4'); EITHER(l4(:count))
    case ('a8'); EITHER(a8(:count))
    end select
  end subroutine
end program
