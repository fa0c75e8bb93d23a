/* Programs that the standard allows, however odd. For 4 ranks. They are built as one, to be launched once. */
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#include "cases.h"

#include "legal/messages.c"
#include "legal/datatypes.c"
#include "legal/collectives.c"
#include "legal/epochs.c"
#include "legal/handles.c"
/* Last, since some checks end for good once a rank has had a second thread or a coroutine. */
#include "legal/concurrency.c"
