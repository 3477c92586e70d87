// gridfold for nvcc. Link gridfold::device, and for calls on gf::cpu also gridfold::gridfold.
//
// Calls on gf::gpu are compiled here, into one kernel for the very map, iterator and operations that they name.
// It also has the collectives and the grid-wide synchronisation for your own kernels.
#pragma once

#include "gridfold/gpu/groups/enqueue.cuh"
#include "gridfold/gpu/launch.cuh"
#include "gridfold/gpu/strategies/cooperative.cuh"
#include "gridfold/gpu/strategies/multi_pass.cuh"
#include "gridfold/gpu/stream_local.cuh"
#include "gridfold/group/collectives.cuh"
#include "gridfold/group/this_block.cuh"
#include "gridfold/whole.cuh"

namespace gridfold::detail {

/// Tells whole.cuh that the kernels for groups are there.
void has_group_kernels(template_route);

}  // namespace gridfold::detail
