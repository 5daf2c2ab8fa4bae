# Three components: scheduler, executor and library. The first two become the .deb packages.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(packaging "${CMAKE_CURRENT_LIST_DIR}")

function(rota_install_program program component)
  install(TARGETS ${program} COMPONENT ${component})
  install(FILES "${packaging}/systemd/${program}.service"
          DESTINATION lib/systemd/system COMPONENT ${component})
  install(FILES "${packaging}/config/${component}.yaml"
          DESTINATION "${CMAKE_INSTALL_DATADIR}/rota" COMPONENT ${component})
  install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" RENAME copyright
          DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/${program}" COMPONENT ${component})
endfunction()

rota_install_program(rota scheduler)
rota_install_program(rota-executor executor)
install(FILES "${packaging}/config/nginx.conf"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/rota" COMPONENT scheduler)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs/"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/rota" COMPONENT scheduler)

target_include_directories(rota_executor INTERFACE
                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
if(ROTA_SANITIZE)
  target_link_options(rota_executor INTERFACE -fsanitize=${ROTA_SANITIZE})
endif()
set_target_properties(rota_common PROPERTIES EXPORT_NAME common)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/rota")
write_basic_package_version_file(rota-config-version.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS rota_executor rota_common EXPORT rota-targets ARCHIVE COMPONENT library)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/executor/include/" TYPE INCLUDE COMPONENT library)
install(EXPORT rota-targets NAMESPACE rota:: DESTINATION "${package_folder}" COMPONENT library)
install(FILES "${packaging}/rota-config.cmake" "${PROJECT_BINARY_DIR}/rota-config-version.cmake"
        DESTINATION "${package_folder}" COMPONENT library)
