# Lays the package out in python/rocpycv under the build folder, from where it can be imported, and
# installs it for a wheel.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/python/rocpycv)

file(GLOB sources CONFIGURE_DEPENDS *.c)
Python_add_library(rocpycv_core MODULE ${sources})
target_compile_definitions(rocpycv_core PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(rocpycv_core PRIVATE roccv_lib)
set_target_properties(rocpycv_core PROPERTIES
    OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rocpycv
     rocpycv/*.py rocpycv/*.pyi rocpycv/py.typed)
set(copies)
foreach(module IN LISTS modules)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/rocpycv/${module})
    add_custom_command(OUTPUT ${package}/${module} DEPENDS ${source}
                       COMMAND ${CMAKE_COMMAND} -E copy ${source} ${package}/${module})
    list(APPEND copies ${package}/${module})
endforeach()

set(stub_writer ${PROJECT_SOURCE_DIR}/cmake/write_python_stubs.py)
add_custom_command(
    OUTPUT ${package}/stages.pyi
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${package}/..
            ${Python_EXECUTABLE} -B ${stub_writer} ${package}/stages.pyi
    DEPENDS rocpycv_core ${stub_writer} ${copies})
add_custom_target(rocpycv ALL DEPENDS ${package}/stages.pyi)

# The extension looks for a GPU module beside itself.
foreach(vendor cuda hip)
    if(TARGET roccv-${vendor})
        set(module libroccv-${vendor}.so)
        add_dependencies(rocpycv roccv-${vendor})
        file(MAKE_DIRECTORY ${package})
        file(CREATE_LINK ../../${module} ${package}/${module} SYMBOLIC)
        list(APPEND gpu_modules ${PROJECT_BINARY_DIR}/${module})
    endif()
endforeach()

if(NOT SKBUILD)
    return()
endif()

set(ROCCV_WHEEL_BUNDLE "" CACHE PATH "A folder that scripts/wheel/libraries filled, for the wheel")

install(DIRECTORY ${package} DESTINATION . COMPONENT python USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN libroccv-* EXCLUDE)
# The program lies beside the GPU modules too, and a script on the user's PATH leads to it.
install(TARGETS roccv DESTINATION rocpycv COMPONENT python)
install(PROGRAMS ${gpu_modules} DESTINATION rocpycv COMPONENT python)
install(PROGRAMS command.py RENAME roccv DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
if(ROCCV_WHEEL_BUNDLE)
    install(PROGRAMS ${ROCCV_WHEEL_BUNDLE}/lib/libroccv-bundled.so DESTINATION rocpycv COMPONENT python)
    install(DIRECTORY ${ROCCV_WHEEL_BUNDLE}/licenses DESTINATION ${SKBUILD_METADATA_DIR} COMPONENT python)
endif()
