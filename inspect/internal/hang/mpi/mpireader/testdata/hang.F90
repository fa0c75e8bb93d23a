! Three ranks that wait in a circle. BINDING is mpi or mpi_f08.
program hang
  use BINDING
  implicit none
  integer :: rank, error, words(2)
#ifdef F08
  type(MPI_Request) :: requests(1)
#else
  integer :: requests(1)
#endif

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  print '(a)', 'ready'
  flush (6)
  if (rank == 0) then
    call MPI_Recv(words, 2, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! @receive
  else if (rank == 1) then
    call MPI_Irecv(words, 2, MPI_INTEGER, 2, 8, MPI_COMM_WORLD, requests(1), error)
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, error) ! @waitall
  else
    call MPI_Barrier(MPI_COMM_WORLD, error) ! @barrier
  end if
  call MPI_Finalize(error)
end program hang
