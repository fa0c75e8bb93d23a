! Rank 0 waits for a message that never comes, and the rest in a barrier.
module halo
  use MPI_MODULE
  implicit none
contains
  subroutine exchange(peer, weight)
    integer, intent(in) :: peer
    real(8), intent(in) :: weight
    integer :: cell, ierr
    logical :: converged
    character(len=8) :: phase
#ifdef F08
    type(MPI_Status) :: status
#else
    integer :: status(MPI_STATUS_SIZE)
#endif
    converged = .true.
    phase = 'north'
    call MPI_Recv(cell, 1, MPI_INTEGER, peer, 7, MPI_COMM_WORLD, status, ierr) ! at: recv
    print *, cell * weight, converged, phase
  end subroutine
end module

program relax
  use halo
  implicit none
  integer :: rank, ierr
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  if (rank == 0) call exchange(1, 0.25d0) ! at: exchange
  call MPI_Barrier(MPI_COMM_WORLD, ierr) ! at: barrier
  call MPI_Finalize(ierr)
end program
