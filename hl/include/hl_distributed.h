/* All-reduce and broadcast between processes. C99; link with -lhl_distributed, -lhl and MPI.
 *
 * Every rank of a group makes the same calls in the same order, from one thread at a time. */
#ifndef HL_DISTRIBUTED_H
#define HL_DISTRIBUTED_H

#include <mpi.h>

#include "hl.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* NOLINTBEGIN(modernize-use-using) */
typedef struct hl_group hl_group;
typedef enum { HL_REDUCE_SUM = 0, HL_REDUCE_MEAN = 1 } hl_reduction;
/* NOLINTEND(modernize-use-using) */

/* The ranks of `communicator`, each with a context. Either all are on the CPU, and MPI moves the
 * data, or each has a GPU of its own, and NCCL does. The group works on a duplicate of the
 * communicator. If one rank's call on it is refused, or the ranks' calls differ, all fail. */
hl_status hl_group_create(hl_context* ctx, hl_group** out, MPI_Comm communicator);

/* The same for the caller's ncclComm_t, which must be a blocking one on the context's GPU, and
 * outlive the group's calls. The ranks' calls are not compared. */
hl_status hl_group_from_nccl(hl_context* ctx, hl_group** out, void* communicator);

/* Every rank calls it, except on its way to MPI_Abort. Null is ignored. A recording of the group's
 * calls stays valid. */
void hl_group_destroy(hl_group* group);

hl_status hl_group_rank(const hl_group* group, int* rank);
hl_status hl_group_size(const hl_group* group, int* size);

/* These are ops of the group's context, in place. x has the same shape and type on every rank, and
 * any stride. 16-bit types are added in float. HL_I32 has no mean. */
hl_status hl_all_reduce(hl_group* group, hl_view x, hl_reduction reduction);
hl_status hl_broadcast(hl_group* group, hl_view x, int root);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#if defined(__cplusplus) && __cplusplus >= 201703L
extern "C++" {
#include "hl/distributed/group_class.h"
}
#endif

#endif
