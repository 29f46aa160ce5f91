C Every kind of branch: jumps into an IF and back into a DO, assigned
C GOTO and formats, real DO loops, and statement functions whose
C arguments have side effects, each of which must happen once.
      PROGRAM MAIN
      CHARACTER*4 PAD, S*3
      INTEGER TWICE
      COMMON /COUNT/ NCALL
      INTRINSIC SQRT, IABS
      TWICE(K) = K + K
      PAD(S) = S(2:3) // S
      NCALL = 0
      K = 0
      DO 20 I = 9, 1, -3
        IF (I .EQ. 6) GOTO 30
   10   K = 10*K + I
   20 CONTINUE
      GOTO 40
   30 K = K + 100
      GOTO 10
   40 IF (K .GT. 0) GOTO 50
      IF (K .EQ. 0) THEN
        K = -1
   50   K = K + 1
      ELSE
        K = -2
      ENDIF
      ASSIGN 70 TO JUMP
      ASSIGN 900 TO IFMT
      IF (K .GT. 0) ASSIGN 910 TO IFMT
      GOTO JUMP
   60 K = 0
   70 WRITE (*, IFMT) K, I
      ASSIGN 80 TO JUMP
      IF (K) 60, 60, 75
   75 GOTO JUMP, (60, 80)
   80 SUM = 0
      DO 90 X = 2.0, 0.4, -0.5
   90 SUM = SUM + X
      DO 95 Y = 1.0, 0.5
   95 SUM = -1
      WRITE (*, '(6F6.2)') SUM, X, Y, (2*Z, Z = 0.25, 1.3, 0.5)
      N = TWICE(NEXT())
      DO WHILE (TWICE(NEXT()) .LT. 9)
        IF (NCALL .EQ. 3) CYCLE
        N = N + 10
      ENDDO
      DO 100 I = 1, 3
        DO 100 J = 1, 3
          IF (J .GT. I) EXIT
          IF (J .EQ. 2) GOTO 100
          N = N + 100
  100 CONTINUE
      WRITE (*, '(2I5, 1X, 2A)') N, NCALL, PAD('abcde'), PAD('xyz')
      CALL APPLY(SQRT, IABS)
  900 FORMAT (' WRONG', 2I8)
  910 FORMAT (6H RIGHT, 2I8)
      END
      FUNCTION NEXT()
      COMMON /COUNT/ NCALL
      NCALL = NCALL + 1
      NEXT = NCALL
      END
      SUBROUTINE APPLY(F, IG)
      WRITE (*, '(F6.2, I4)') F(6.25), IG(-7)
      END
