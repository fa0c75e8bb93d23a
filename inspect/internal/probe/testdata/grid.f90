program large
  real(8), allocatable :: grid(:, :)
  allocate (grid(500, 500), source=1d0)
  grid(1, 1) = 7
  print *, sum(grid)
end program
