program large
  real(8), allocatable :: grid(:, :)
  real(8) :: part
  allocate (grid(500, 500), source=1d0)
  grid(1, 1) = 7
  part = 0.81d0
  print *, sum(grid), part
end program
