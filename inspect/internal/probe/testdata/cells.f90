! As cells.c: an offset overflows on the last of 32 ranks.
module mesh
  implicit none
  integer :: steps_done = 0
contains
  real(8) function weigh(first)
    integer, intent(in) :: first
    real(8), target :: weights(2, 2)
    real(8), pointer :: weight
    weights = 2
    weight => null()
    if (first >= 0) weight => weights(1, 2)
    weigh = weight ! crash
  end function
end module

program cells
  use mpi
  use mesh
  implicit none
  integer :: rank, first, step, error
  real(8) :: residual, weight, total
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  first = int(int(rank, 8) * 70000000_8, 4)
  residual = 100 + mod(rank, 3)
  do step = 0, 4
    residual = residual / 2
    steps_done = steps_done + 1 ! step
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  weight = weigh(first)
  call MPI_Allreduce(weight, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(a, i0)', 'total ', int(total)
  call MPI_Finalize(error)
end program
