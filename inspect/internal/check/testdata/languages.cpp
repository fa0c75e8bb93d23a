// MPI's C++ bindings, whose errors are exceptions. For 2 ranks.
#include <mpi.h>

#include <iostream>
#include <string>
#include <vector>

int main(int argc, char **argv)
{
	MPI::Init(argc, argv);
	const bool wrong = std::string(argv[1]) == "wrong";
	MPI::Intracomm &world = MPI::COMM_WORLD;
	std::vector<int> values(4, 1);
	values.at(std::string(argv[1]) == "throw" ? 4 : 0) = 1;
	if (world.Get_rank() == 0)
		world.Send(values.data(), 4, MPI::INT, 1, 0);
	else
		world.Recv(values.data(), 4, wrong ? MPI::FLOAT : MPI::INT, 0, 0); // error: type_mismatch
	world.Barrier();
	world.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
	try {
		world.Send(values.data(), 4, MPI::INT, wrong ? 2 : MPI::PROC_NULL, 0); // error: invalid_rank
	} catch (MPI::Exception &) {
		values[0] = 2;
	}
	if (world.Get_rank() == 0)
		std::cout << "total: " << values[0] + 2 << std::endl;
	MPI::Finalize();
}
