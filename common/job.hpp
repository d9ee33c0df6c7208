// This process as one rank of an MPI, Slurm or torchrun job.
#pragma once

#include <optional>
#include <string>

#include "common/process.hpp"

namespace cuvet {

// Nothing outside a job.
std::optional<unsigned> job_rank();

// 1 unless a job launcher started several ranks.
unsigned job_size();

std::string host_name();

// Opens a report file for appending, and empties what an earlier run left in it. Every rank of a job does this, at
// its own time, so there only what is older than the job is dropped. Throws UsageError.
Descriptor begin_report(const std::string& path);

}  // namespace cuvet
