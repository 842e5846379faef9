#pragma once

namespace sonde::clr {

// Has this process's CoreCLR, if it has one, take the agent as a profiler, just as `sonde record --pid`
// would. Throws api::Failure if it will not.
void attach_to_own_runtime();

}  // namespace sonde::clr
