! The fields on the grid: density, three momenta and energy (u), their change (r), and the forcing (g).
region (0:n-1, 0:n-1, 0:n-1)
real*8 u(*,*,*)(5), r(*,*,*)(5), g(*,*,*)(5)
common /fields/ u, r, g
integer i, j, k, m
