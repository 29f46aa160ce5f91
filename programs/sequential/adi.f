C     Heat conduction in a cube by Douglas's ADI, in plain Fortran 77.
C     It solves u_t = u_xx + u_yy + u_zz - q(x,y,z) u with cold walls.
C     The absorption q is chosen so that the solution is known:
C     u = exp(-t) s(x) s(y) s(z), with s(x) = sin(pi x) exp(x).
      program adi
      implicit double precision (a-h,o-z)
      parameter (n=34, nstep=40, tend=0.02d0)
      common /grid/ u(n,n,n), q(n,n,n), d(n,n,n)
      dimension s(n), s2(n)
      pi = 4*atan(1d0)
      h = 1d0/(n-1)
      dt = tend/nstep
C     s, and its second derivative over s
      do 10 i = 2, n-1
        x = (i-1)*h
        s(i) = sin(pi*x)*exp(x)
        s2(i) = 1 - pi**2 + 2*pi/tan(pi*x)
   10 continue
      do 20 i = 1, n, n-1
        s(i) = 0
        s2(i) = 0
   20 continue
      do 30 k = 1, n
        do 30 j = 1, n
          do 30 i = 1, n
            u(i,j,k) = s(i)*s(j)*s(k)
            q(i,j,k) = 1 + s2(i) + s2(j) + s2(k)
            d(i,j,k) = 0
   30 continue

      do 40 it = 1, nstep
        call step(dt, h)
   40 continue

      error = 0
      heat = 0
      do 50 k = 2, n-1
        do 50 j = 2, n-1
          do 50 i = 2, n-1
            exact = exp(-tend)*s(i)*s(j)*s(k)
            error = max(error, abs(u(i,j,k) - exact))
            heat = heat + u(i,j,k)*h**3
   50 continue
      write (*,900) n, nstep, heat, error
      if (error .gt. 20*(h**2 + dt**2)) stop 1
  900 format ('points', i5, '  steps', i6 / 'heat ', 1pe15.7 /
     &        'error', e15.7)
      end

C     One step: the explicit increment, then a solve along each axis.
C     Each solve takes a third of the absorption.
      subroutine step(dt, h)
      implicit double precision (a-h,o-z)
      parameter (n=34)
      common /grid/ u(n,n,n), q(n,n,n), d(n,n,n)
      dimension e(n)
      r = 0.5d0*dt/h**2
      c = dt/6
      e(1) = 0
      do k = 2, n-1
        do j = 2, n-1
          do i = 2, n-1
            d(i,j,k) = 2*r*(u(i-1,j,k) + u(i+1,j,k) + u(i,j-1,k)
     &               + u(i,j+1,k) + u(i,j,k-1) + u(i,j,k+1)
     &               - 6*u(i,j,k)) - dt*q(i,j,k)*u(i,j,k)
          enddo
        enddo
      enddo
C     along x
      do k = 2, n-1
        do j = 2, n-1
          do i = 2, n-1
            p = 1/(1 + 2*r + c*q(i,j,k) - r*e(i-1))
            e(i) = r*p
            d(i,j,k) = (d(i,j,k) + r*d(i-1,j,k))*p
          enddo
          do i = n-2, 2, -1
            d(i,j,k) = d(i,j,k) + e(i)*d(i+1,j,k)
          enddo
        enddo
      enddo
C     along y
      do k = 2, n-1
        do i = 2, n-1
          do j = 2, n-1
            p = 1/(1 + 2*r + c*q(i,j,k) - r*e(j-1))
            e(j) = r*p
            d(i,j,k) = (d(i,j,k) + r*d(i,j-1,k))*p
          enddo
          do j = n-2, 2, -1
            d(i,j,k) = d(i,j,k) + e(j)*d(i,j+1,k)
          enddo
        enddo
      enddo
C     along z, and the update
      do j = 2, n-1
        do i = 2, n-1
          do k = 2, n-1
            p = 1/(1 + 2*r + c*q(i,j,k) - r*e(k-1))
            e(k) = r*p
            d(i,j,k) = (d(i,j,k) + r*d(i,j,k-1))*p
          enddo
          do k = n-1, 2, -1
            d(i,j,k) = d(i,j,k) + e(k)*d(i,j,k+1)
            u(i,j,k) = u(i,j,k) + d(i,j,k)
          enddo
        enddo
      enddo
      end
