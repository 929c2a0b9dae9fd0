cmake_minimum_required(VERSION 3.12)
project(edge_pred_ros NONE)

find_package(ament_cmake REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# For a Python package, colcon would write its own Python into the programs, and that one does not
# see a virtual environment.
set(EDGE_PRED_PYTHON "${Python3_EXECUTABLE}" CACHE STRING "A Python that has edge-pred")
execute_process(COMMAND "${EDGE_PRED_PYTHON}" -c "import edge_pred" RESULT_VARIABLE failed)
if(failed)
  set(tried "${EDGE_PRED_PYTHON}")
  unset(EDGE_PRED_PYTHON CACHE)
  message(FATAL_ERROR "${tried} lacks edge-pred. Run `make ros`, or name a Python that has "
    "it with --cmake-args -DEDGE_PRED_PYTHON=PATH")
endif()

ament_python_install_package(${PROJECT_NAME})
foreach(program predictor brake crowd)
  configure_file(cmake/program.sh.in ${program} @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/${program}" DESTINATION lib/${PROJECT_NAME})
endforeach()
install(DIRECTORY config launch rviz DESTINATION share/${PROJECT_NAME})

ament_package()
