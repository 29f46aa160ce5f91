! The exact solution, the start and the published norms of the benchmark.

! Component m of the exact solution: a quartic in each coordinate.
real*8 lfunction exact(x, y, z, m)
  implicit none
  real*8 x, y, z, base(5), along(4,3,5), quartic, t
  integer m, d
  data base /2, 1, 2, 2, 5/
  data along /0, 5,     0.02d0, 0.5d0,  0, 3,     0.01d0, 0.4d0,  4, 0.5d0, 0.03d0, 0.3d0, &
              0, 1,     0.01d0, 0.4d0,  0, 2,     0.03d0, 0.3d0,  0, 3,     0.02d0, 0.5d0, &
              2, 0,     0.04d0, 0.3d0,  0, 2,     0.03d0, 0.5d0,  0, 3,     0.05d0, 0.4d0, &
              2, 0,     0.03d0, 0.2d0,  0, 2,     0.05d0, 0.1d0,  0, 3,     0.04d0, 0.3d0, &
              4, 0.1d0, 0.05d0, 0.1d0,  3, 0.4d0, 0.04d0, 0.3d0,  2, 0.3d0, 0.03d0, 0.2d0/
  quartic(t, d) = t*(along(1,d,m) + t*(along(2,d,m) + t*(along(3,d,m) + t*along(4,d,m))))
  exact = base(m) + quartic(x, 1) + quartic(y, 2) + quartic(z, 3)
end

! Component m at the start, interpolated from the six faces.
real*8 lfunction blend(x, y, z, m)
  implicit none
  real*8 x, y, z, a, b, c, exact
  integer m
  a = (1 - x)*exact(0d0, y, z, m) + x*exact(1d0, y, z, m)
  b = (1 - y)*exact(x, 0d0, z, m) + y*exact(x, 1d0, z, m)
  c = (1 - z)*exact(x, y, 0d0, m) + z*exact(x, y, 1d0, m)
  blend = a + b + c - a*b - a*c - b*c + a*b*c
end

! Prints the ten norms, and compares them with NASA's if the run is one of the classes.
subroutine verify(residual, error)
  include 'sp.inc'
  real*8 residual(5), error(5), published(5,2,0:4), class_dt(0:4)
  integer class_n(0:4), class_nstep(0:4), m
  logical agree
  data class_n /12, 36, 64, 102, 162/, class_nstep /100, 4*400/
  data class_dt /0.015d0, 0.0015d0, 0.0015d0, 0.001d0, 0.00067d0/
  data published / &
    2.7470315451339479d-2, 1.0360746705285417d-2, 1.6235745065095532d-2, 1.5840557224455615d-2, &
    3.4849040609362460d-2, 2.7289258557377227d-5, 1.0364446640837285d-5, 1.6154798287166471d-5, &
    1.5750704994480102d-5, 3.4177666183390531d-5, &
    1.893253733584d-3, 1.717075447775d-4, 2.778153350936d-4, 2.887475409984d-4, 3.143611161242d-3, &
    7.542088599534d-5, 6.512852253086d-6, 1.049092285688d-5, 1.128838671535d-5, 1.212845639773d-4, &
    2.4799822399300195d0, 1.1276337964368832d0, 1.5028977888770491d0, 1.4217816211695179d0, &
    2.1292113035138280d0, 1.0900140297820550d-4, 3.7343951769282091d-5, 5.0092785406541633d-5, &
    4.7671093939528255d-5, 1.3621613399213001d-4, &
    69.03293579998d0, 30.95134488084d0, 41.03336647017d0, 38.64769009604d0, 56.43482272596d0, &
    9.810006190188d-3, 1.022827905670d-3, 1.720597911692d-3, 1.694479428231d-3, 1.847456263981d-2, &
    588.1691581829d0, 245.4417603569d0, 329.3829191851d0, 308.1924971891d0, 459.7223799176d0, &
    0.2598120500183d0, 2.590888922315d-2, 5.132886416320d-2, 4.806073419454d-2, 0.5483377491301d0/

  write (*, '(a)') ' component       residual norm          error norm'
  agree = .true.
  do m = 1, 5
    write (*, '(i10, 2es20.12)') m, residual(m), error(m)
    agree = agree .and. abs(residual(m)/published(m,1,class) - 1) <= 1d-8 &
                  .and. abs(error(m)/published(m,2,class) - 1) <= 1d-8
  enddo

  if (n /= class_n(class) .or. nstep /= class_nstep(class) .or. abs(dt/class_dt(class) - 1) > 1d-6) then
    write (*, '(a)') ' Verification = NOT PERFORMED'
  else if (agree) then
    write (*, '(a)') ' Verification = SUCCESSFUL'
  else
    write (*, '(a)') ' Verification = UNSUCCESSFUL'
  endif
end
