// Where every stub leads.
#pragma once

#include "interpose/functions.hpp"

// `frame` points at the caller's return address. `result_already` is given if the real call has been made.
extern "C" cuvet::Word cuvet_dispatch(unsigned index, cuvet::Word* registers, const cuvet::Word* frame,
                                      const int* result_already) noexcept;
