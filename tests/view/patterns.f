C     One loop for each pattern. </script><b>is only a comment.
      PROGRAM PATTERNS
      INTEGER A(0:12,0:12), B(0:12,0:12), X(12), Y(12), Z(12)
      INTEGER U(4,5,6)
      DATA U /120*1/
      DO 20 I = 1, 12
         X(I) = I*I
         Y(I) = 20 - I
         Z(I) = MOD(5*I, 7)
   20 CONTINUE
      DO 10 J = 0, 12
         DO 10 I = 0, 12
            A(I,J) = MOD(3*I + 5*J, 7)
   10       B(I,J) = I - J
      CALL SPLIT(X, Y, Z)
      CALL SWAP(A, B)
      CALL WAVEFRONT(A)
      CALL STRIDE(Y)
      CALL FIRST(X)
      CALL CUBE(U)
      WRITE (*,'(13I6)') A, B, X, Y, Z, U
      END

      SUBROUTINE SPLIT(STOCK, BOUGHT, TOTAL)
      INTEGER STOCK(12), BOUGHT(12), TOTAL(12)
      DO 10 I = 3, 11
         STOCK(I) = STOCK(I) + 2*BOUGHT(I)
C        A running total
         TOTAL(I) = TOTAL(I) + TOTAL(I-1) - STOCK(I)
   10 CONTINUE
      END

      SUBROUTINE SWAP(A, B)
      INTEGER A(0:12,0:12), B(0:12,0:12)
      DO 20 I = 1, 4
         DO 10 J = 1, 7
            B(I,J) = 2*B(I+1,J) - A(I,J)
   10    CONTINUE
   20 CONTINUE
      END

      SUBROUTINE WAVEFRONT(A)
      INTEGER A(0:12,0:12)
      DO 10 I = 1, 5
         DO 10 J = 1, 5
            A(I,J) = A(I,J-1) + 2*A(I-1,J)
   10 CONTINUE
      END

      SUBROUTINE STRIDE(Y)
      INTEGER Y(12)
      DO 10 I = 1, 8
   10 Y(I+3) = 2*Y(I)
      END

      SUBROUTINE FIRST(X)
      INTEGER X(12)
      DO 10 I = 1, 10
         X(I) = 3*X(I) - X(1)
   10 CONTINUE
      END

      SUBROUTINE CUBE(U)
      INTEGER U(4,5,6)
      DO 10 K = 2, 6
         DO 10 J = 1, 5
            DO 10 I = 1, 4
   10          U(I,J,K) = U(I,J,K-1) + I*J
      END
