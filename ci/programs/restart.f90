! Fortran: each rank writes a new restart file of its own, and after a barrier reads its neighbour's. Odd ranks use the second folder.
program restart
  use mpi
  implicit none
  character(len=4096) :: folder
  integer :: rank, ranks, next, err, step, values(1000)
  call MPI_Init(err)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, err)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, err)
  call get_command_argument(1 + mod(rank, 2), folder)
  next = mod(rank + 1, ranks)
  do step = 1, 3
    values = step * 100 + rank
    open(10, file=trim(folder) // '/restart-' // achar(48 + step) // achar(48 + rank), form='unformatted', status='new')
    write(10) values
    close(10)
    call MPI_Barrier(MPI_COMM_WORLD, err)
    open(10, file=trim(folder) // '/restart-' // achar(48 + step) // achar(48 + next), form='unformatted', &
         status='old', action='read')
    read(10) values
    close(10)
    if (any(values /= step * 100 + next)) call MPI_Abort(MPI_COMM_WORLD, 1, err)
  end do
  call MPI_Finalize(err)
end program
