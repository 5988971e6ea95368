#include "tests/amd/operation.h"

#include <sstream>
#include <unordered_map>

static std::unordered_map<std::string, Operation> &table()
{
    static std::unordered_map<std::string, Operation> operations;
    return operations;
}

void define(const std::string &names, const Operation &operation)
{
    std::istringstream list(names);
    for (std::string name; std::getline(list >> std::ws, name, ';');)
        if (!table().emplace(name, operation).second)
            throw Fault(name + " is defined twice");
}

const Operation *find_operation(const std::string &name)
{
    if (table().empty()) {
        define_comparisons();
        define_control();
        define_cross_lane();
        define_floats();
        define_integers();
        define_loads_and_stores();
        define_scalars();
    }
    auto found = table().find(name);
    return found == table().end() ? nullptr : &found->second;
}
