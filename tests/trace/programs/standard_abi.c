/* What a tracer sees of Open MPI's library for MPI 5's standard interface: the objects of its own are there
 * too. */
char ompi_mpi_comm_world[512];

int PMPI_Get_library_version(char *text, int *length) { return *text = 0, *length = 0; }
int PMPI_Init(int *count, char ***arguments) { return count || arguments; }
int MPI_Init(int *count, char ***arguments) { return PMPI_Init(count, arguments); }
