# Bundles the dashboard into the build folder, and compiles it into rota_api.
find_program(NPM npm REQUIRED)
find_program(NODE NAMES node nodejs REQUIRED)

set(web "${CMAKE_CURRENT_LIST_DIR}")
set(web_packages "${web}/node_modules/.package-lock.json")
set(web_bundle "${CMAKE_CURRENT_BINARY_DIR}/dashboard")
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS "${web}/src/*")

add_custom_command(
  OUTPUT "${web_packages}"
  COMMAND "${NPM}" ci --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  WORKING_DIRECTORY "${web}"
  DEPENDS "${web}/package-lock.json"
  COMMENT "Installing the dashboard's packages"
  VERBATIM)

add_custom_command(
  OUTPUT "${web_bundle}/index.html"
  COMMAND "${NODE}" build.js "${web_bundle}"
  WORKING_DIRECTORY "${web}"
  DEPENDS "${web_packages}" "${web}/build.js" "${web}/tsconfig.json" ${web_sources}
  COMMENT "Bundling the dashboard"
  VERBATIM)

rota_embed(rota_api dashboard_files "${web_bundle}" "${web_bundle}/index.html")
