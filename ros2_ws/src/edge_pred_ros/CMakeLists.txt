cmake_minimum_required(VERSION 3.12)
project(edge_pred_ros NONE)

find_package(ament_cmake REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

ament_package_xml()
set(version "${${PROJECT_NAME}_VERSION}")
set(install_step "Install its wheel into a virtual environment, run \
`edge-pred ros-packages WORKSPACE/src` from there, and then `colcon build`. \
In a clone, `make ros` does all that.")

# For a Python package, colcon would write its own Python into the programs, and that one does not
# see a virtual environment. So the programs are scripts that name a Python with the library.
set(EDGE_PRED_PYTHON "" CACHE STRING "A Python that has edge-pred. Empty looks for one")
set(candidates ${EDGE_PRED_PYTHON})
if(NOT candidates)
  # `edge-pred ros-packages` leaves its own Python's path there.
  set(noted "${CMAKE_CURRENT_SOURCE_DIR}/cmake/python.txt")
  if(EXISTS "${noted}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${noted}")
    file(READ "${noted}" candidates)
  endif()
  find_program(on_path python3 PATHS ENV PATH NO_DEFAULT_PATH)
  get_filename_component(in_clone "../../../.venv/bin/python" ABSOLUTE)
  list(APPEND candidates "${on_path}" "${Python3_EXECUTABLE}" "${in_clone}")
  list(REMOVE_DUPLICATES candidates)
  unset(on_path CACHE)
endif()
foreach(candidate IN LISTS candidates)
  execute_process(
    COMMAND "${candidate}" -c "import edge_pred
found = getattr(edge_pred, '__version__', 'an earlier one')
assert found == '${version}', f'its release is {found}'"
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE why)
  if(NOT failed)
    set(python "${candidate}")
    break()
  endif()
  string(REGEX MATCH "[^\n]+\n?$" why "${failed}\n${why}")
  string(STRIP "${why}" why)
  string(APPEND tried "\n  ${candidate}: ${why}")
endforeach()
if(NOT python)
  unset(EDGE_PRED_PYTHON CACHE)
  message(FATAL_ERROR "The library edge-pred ${version} is not installed. ${install_step} Or name a "
    "Python that has it, with --cmake-args -DEDGE_PRED_PYTHON=PATH. These were tried:${tried}")
endif()

ament_python_install_package(${PROJECT_NAME})
foreach(program predictor brake crowd)
  configure_file(cmake/program.sh.in ${program} @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${program}" DESTINATION lib/${PROJECT_NAME})
endforeach()
install(DIRECTORY config launch rviz DESTINATION share/${PROJECT_NAME})

ament_package()
