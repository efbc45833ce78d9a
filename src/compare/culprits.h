#pragma once

#include "compare/profile.h"

namespace memwatch::report {

// Gives each failed check of the report's gate its call sites. `baseline` may be null.
void name_culprits(Report& report, const Profile* baseline);

}  // namespace memwatch::report
