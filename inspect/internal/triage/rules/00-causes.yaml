# The causes, and the messages that are sought in interleaved output. The other
# files hold the rules, which are tried in order. docs/reference/triage.md has the format.
causes:
  out-of-memory:
    class: environment
    summary: the job ran out of memory
    next: Ask for more memory, or run fewer ranks on each node. If only one rank grows, it is probably collecting the others' data. Watch it with perch watch.
  time-limit:
    class: input
    whole_job: true
    secondary: true
    summary: the job reached its time limit
    next: If it was still making progress, ask for more time or restart from a checkpoint. If its output had stopped, it hung; run it again and use perch deadlock.
  missing-library:
    class: environment
    shared: true
    summary: a library or module that the program needs was not found
    next: Load in the job script the modules that the program was built with. perch ldd PROGRAM shows what is missing and where a copy is.
  library-version:
    class: environment
    shared: true
    summary: a library was found, but not the version that the program was built with
    next: Load the compiler and MPI modules of the build, or rebuild. perch ldd PROGRAM shows which copy loads, and why.
  illegal-instruction:
    class: environment
    summary: the program uses instructions that a node's CPU lacks
    next: Rebuild for the oldest CPU in the partition (no -march=native or -xHost on a newer login node), or ask for one type of node. perch preflight finds mixed CPUs.
  disk-full:
    class: environment
    summary: a file system or quota is full
    next: Check space, inodes and quota (df -h, df -i, quota, lfs quota) where the job writes, and /tmp and /dev/shm on the node. perch preflight checks them all.
  permission:
    class: environment
    summary: the job was denied access
    next: Check the owner, group and mode of the path and each folder above it (namei -l PATH), and that compute nodes may write there. A program needs chmod +x.
  ssh:
    class: environment
    summary: the launcher could not log in to another node by SSH
    next: Make ssh NODE true work between nodes without a prompt (a key without a passphrase, no stale known_hosts entry), or launch through the scheduler. perch preflight tests it.
  bad-script:
    class: input
    whole_job: true
    summary: the job script is faulty
    next: Mend the line that is named; bash -n SCRIPT checks the syntax without running it.
  missing-command:
    class: environment
    shared: true
    summary: a command or program was not found
    next: Check the name and path, and load its module in the job script; a batch job's PATH and working folder can differ from the login shell's.
  missing-input:
    class: input
    aftermath: true
    summary: an input is missing or could not be read
    next: Check the path and the file's contents from the job's working folder (PBS starts in the home folder; cd "$PBS_O_WORKDIR"), and that compute nodes see that file system.
  mpi-launch:
    class: environment
    shared: true
    secondary: true
    summary: MPI could not start
    next: Use the launcher of the MPI that the program was built with, and no more ranks than were allocated. With srun, pick the matching --mpi from srun --mpi=list.
  mpi-usage:
    class: code
    summary: the program called MPI wrongly
    next: Look at the arguments of the call that is named, on both sides. perch check -- mpirun ... finds the call and its partner.
  count-overflow:
    class: code
    summary: a count or size no longer fits in a 32-bit integer
    next: Find the count, displacement or byte size that passes 2^31, often ranks x elements in a gather. Send it in pieces or as a larger datatype, or use the large-count calls (MPI_Gatherv_c).
  segfault:
    class: code
    secondary: true
    summary: the program accessed memory that is not its own
    next: Rebuild with -g and -fsanitize=address (Fortran, -fcheck=bounds or -check bounds) and run again. If it has large local arrays, first try ulimit -s unlimited.
  stack-limit:
    class: environment
    summary: the program ran out of stack
    next: Put ulimit -s unlimited in the job script and set OMP_STACKSIZE, or move large local arrays to the heap (-heap-arrays). If it recurses, check that the recursion ends.
  memlock-limit:
    class: environment
    shared: true
    summary: the limit on locked memory is too low for the network
    next: ulimit -l must be unlimited inside the job. Under Slurm try --propagate=NONE; otherwise ask the site to raise it for the node daemons. perch preflight shows it for each node.
  assertion:
    class: code
    secondary: true
    summary: the program stopped itself on a failed check
    next: Read the condition at the place that is named, and find which input or rank count breaks it.
  floating-point:
    class: code
    summary: an arithmetic fault, such as a division by zero or a NaN
    next: Rebuild with -g and traps (-ffpe-trap=invalid,zero,overflow or -fpe0) to stop at the first bad operation, then check the time step, the input and uninitialised values.
  node-failure:
    class: environment
    summary: a node or its network link failed
    next: Submit the job again, without that node (--exclude), and tell the site the job's id and the node.
  cancelled:
    class: environment
    whole_job: true
    secondary: true
    summary: the job was ended from outside
    next: Find out who ended it, with sacct -j JOB -o State%40 or tracejob JOB. If it was preempted, restart it from a checkpoint.
  gpu:
    class: environment
    summary: a GPU, its driver or a kernel on it failed
    next: Check with nvidia-smi in the job that it has working GPUs and a driver new enough for the program's CUDA. For a fault in a kernel, use compute-sanitizer.

messages:
  - Assertion failed
  - Segmentation fault
  - Floating point exception
  - Illegal instruction
  - Out of memory
  - Cannot allocate memory
  - Stack overflow
  - Permission denied
  - No such file or directory
  - No space left on device
  - Disk quota exceeded
  - terminate called after throwing an instance of
