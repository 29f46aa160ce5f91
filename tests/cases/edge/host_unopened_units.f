C     Units that no OPEN names: the first READ or WRITE settles the form.
      PROGRAM UNITS
      ENDFILE 8
      REWIND 8
      READ (8, END=10) K
      PRINT *, 'NO END'
   10 REWIND 8
      WRITE (8) 42
      BACKSPACE 8
      READ (8) K
      WRITE (9, '(I3)') K + 1
      REWIND 9
      READ (9, *) L
      READ (9, *, IOSTAT=IEND) M
      PRINT *, K, L, IEND
      CLOSE (8, STATUS='DELETE')
      CLOSE (9, STATUS='DELETE')
      END
