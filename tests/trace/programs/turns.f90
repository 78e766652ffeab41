! Rank 0 sends, and rank 1 receives from anyone.
program turns
    use BINDING
    integer :: rank, token = 0, error
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    if (rank == 0) call MPI_Send(token, 1, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, error)
    if (rank == 1) call MPI_Recv(token, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &
                                 MPI_STATUS_IGNORE, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
end program
