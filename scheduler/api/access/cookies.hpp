#pragma once

#include <string_view>

namespace rota::api {

/// The value of the first cookie with exactly this name in a `Cookie` or `Set-Cookie` header, or
/// empty. It is a view of `cookies`.
std::string_view cookie_value(std::string_view cookies, std::string_view name);

}  // namespace rota::api
