! Declarations that every routine of the benchmark shares.
implicit none

! The grid has n points a side. n picks the class, which sets the steps and their length.
integer n, class, nstep
real*8 dt, h
parameter (n = 12)
parameter (class = min(1, n/36) + min(1, n/64) + min(1, n/102) + min(1, n/162))
parameter (nstep = 100 + 300*min(1, class))
parameter (dt = (1500 - 1350*min(1, class) - 50*(class/3) - 33*(class/4)) / 1d5)
parameter (h = 1d0/(n - 1))

real*8 root_half
parameter (root_half = 0.70710678118654752d0)
