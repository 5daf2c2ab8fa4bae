#pragma once

// What passes between an XXL-JOB admin and its executors, in a form that 2.2 to 3.5 all accept.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/http/client.hpp"
#include "common/protocol.hpp"

namespace rota::xxl_job {

inline constexpr std::string_view token_header = "XXL-JOB-ACCESS-TOKEN";
inline constexpr std::string_view app_header = "XXL-JOB-APPNAME";

struct Glue {
  std::string_view type;
  std::string_view interpreter;
};

/// The first match wins, in either direction.
inline constexpr auto glue_types = std::to_array<Glue>({{"GLUE_GROOVY", "groovy"},
                                                        {"GLUE_SHELL", "bash"},
                                                        {"GLUE_SHELL", "sh"},
                                                        {"GLUE_PYTHON", "python3"},
                                                        {"GLUE_PYTHON", "python"},
                                                        {"GLUE_PYTHON2", "python2"},
                                                        {"GLUE_PHP", "php"},
                                                        {"GLUE_NODEJS", "node"},
                                                        {"GLUE_POWERSHELL", "pwsh"},
                                                        {"GLUE_POWERSHELL", "powershell"}});

/// `BEAN` for a handler.
std::string_view glue_type(const Task& task);

/// Executors tell versions of a script apart by `glueUpdatetime` alone, and kill the job's runs
/// when it changes. So it is derived from the script, unless this label ties the script to the time
/// that the old admin sent.
inline constexpr std::string_view glue_label = "xxl-job.glue";
std::string glue_label_value(const Task& task, Time updated_at);
std::int64_t glue_version(const Task& task, const TextMap& labels);

/// How to call one executor.
struct Credentials {
  std::string app;
  std::string token;
};

/// An address as registered may lack the scheme.
std::string executor_url(std::string_view address);
http::OutgoingRequest executor_call(const Credentials& credentials, std::string_view path,
                                    std::string body, Duration timeout);

std::string start_body(const Start& start, std::int64_t glue_version);
/// For `/kill` and `/idleBeat`.
std::string job_body(JobId job);

/// What an executor's reply says.
struct Verdict {
  enum class Kind : std::uint8_t {
    accepted,
    /// It answered that it has not acted.
    refused,
    /// It does not serve this path, and has not acted.
    no_such_path,
    not_sent,
    /// It may have acted.
    unknown,
  };

  Kind kind = Kind::unknown;
  std::string message;
};

Verdict read_verdict(const http::Reply& reply);

/// Reads the body of a callback in any dialect. Throws Error.
std::vector<Result> read_callback(std::string_view body);

/// HTTP 200, as Java peers expect whatever the outcome. `payload` is JSON.
http::Response success(std::string_view payload = "null");
http::Response failure(std::string_view message);

}  // namespace rota::xxl_job
