// Debian has {fmt} only as a shared library, which a program's machine may lack. So its functions are
// compiled here.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

template void fmt::detail::vformat_to(buffer<char>&, string_view, format_args, locale_ref);
template std::locale fmt::detail::locale_ref::get<std::locale>() const;
