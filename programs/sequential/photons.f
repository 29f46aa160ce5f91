C     Photon transport through a slab, in plain Fortran 77.
C     The slab absorbs photons, and scatters them evenly.
C     Each photon has its own random numbers. It notes its collisions on
C     a stack, and scores them into the tallies when its history ends.
      program photons
      implicit double precision (a-h,o-z)
      parameter (n=20000, layers=5, most=200)
      parameter (depth=1.5d0, albedo=0.8d0)
      dimension dose(layers), dose2(layers), fate(3)
      dimension layer(most), energy(most)
      integer*8 seed
      logical trace
      data dose, dose2, fate /layers*0d0, layers*0d0, 3*0d0/
      data trace /.false./
      longest = 0
      do 40 id = 1, n
        call start(id, seed)
        z = 0
        cosine = 1
        weight = 1
        do 10 k = 1, most
          z = z - cosine*log(draw(seed))
          if (z .lt. 0 .or. z .ge. depth) goto 20
          layer(k) = 1 + int(layers*z/depth)
          energy(k) = weight*(1 - albedo)
          weight = weight*albedo
          cosine = 2*draw(seed) - 1
   10   continue
C       1: reflected, 2: went through after scattering, 3: untouched
   20   kind = 1
        if (z .ge. depth) kind = 2
        if (k .eq. 1) kind = 3
        fate(kind) = fate(kind) + weight
        longest = max(longest, k - 1)
        if (trace) write (*,*) id, kind, weight
        do 30 m = 1, k - 1
          dose(layer(m)) = dose(layer(m)) + energy(m)
          dose2(layer(m)) = dose2(layer(m)) + energy(m)**2
   30   continue
   40 continue

      total = fate(1) + fate(2) + fate(3)
      do 50 m = 1, layers
        total = total + dose(m)
        write (*,900) m, dose(m)/n, sqrt(dose2(m))/n
   50 continue
      write (*,910) fate(1)/n, fate(2)/n, fate(3)/n, longest
C     Energy is conserved, and the untouched beam obeys Beer's law.
      if (abs(total/n - 1) .gt. 1d-9) stop 1
      if (abs(fate(3)/n - exp(-depth)) .gt. 2/sqrt(dble(n))) stop 2
  900 format ('layer', i2, '  dose', f9.5, ' +-', f8.5)
  910 format ('reflected', f9.5, '  scattered through', f9.5,
     &        '  untouched', f9.5 / 'most collisions', i4)
      end

C     The seed that the generator reaches after 401*id numbers.
      subroutine start(id, seed)
      integer*8 seed, factor, left
      seed = 12345
      factor = 16807
      left = id
      left = 401*left
   10 if (mod(left, 2_8) .eq. 1) seed = mod(seed*factor, 2147483647_8)
      factor = mod(factor*factor, 2147483647_8)
      left = left/2
      if (left .gt. 0) goto 10
      end

C     Park and Miller's generator.
      double precision function draw(seed)
      integer*8 seed
      seed = mod(16807*seed, 2147483647_8)
      draw = seed/2147483647d0
      end
