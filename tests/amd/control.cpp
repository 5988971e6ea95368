/* Branches, calls and barriers. */
#include "tests/amd/code_object.h"
#include "tests/amd/operation.h"

static void jump(Wave &wave, u64 address)
{
    if ((address - wave.function->address) / 4 >= wave.function->index_of_word.size())
        wave.function = &wave.object->function_at(address);
    const Function &function = *wave.function;
    wave.next = &function.code.at(function.index_of_word[(address - function.address) / 4]);
}

template <class F> static void define_branch(const std::string &name, F)
{
    auto run = [](Wave &wave, const Instruction &in) {
        if (F{}(wave))
            jump(wave, in.next_address + 4 * i16(in.from[0].constant));
    };
    define(name, {run, {{}}});
}

static void call(Wave &wave, const Instruction &in)
{
    jump(wave, read_scalar(wave, in.from[0]));
    write_scalar(wave, in.to, in.next_address);
}

void define_control()
{
    define_branch("s_branch", [](const Wave &) { return true; });
    define_branch("s_cbranch_scc0", [](const Wave &wave) { return !wave.scc; });
    define_branch("s_cbranch_scc1", [](const Wave &wave) { return wave.scc; });
    define_branch("s_cbranch_vccz", [](const Wave &wave) { return !wave.mask_at(VCC); });
    define_branch("s_cbranch_vccnz", [](const Wave &wave) { return wave.mask_at(VCC); });
    define_branch("s_cbranch_execz", [](const Wave &wave) { return !wave.mask_at(EXEC); });
    define_branch("s_cbranch_execnz", [](const Wave &wave) { return wave.mask_at(EXEC); });

    define("s_setpc_b64; s_swappc_b64", {call, {type_of<u64>}});
    define("s_getpc_b64",
           {[](Wave &wave, const Instruction &in) { write_scalar(wave, in.to, in.next_address); }});
    define("s_barrier; s_barrier_wait",
           {[](Wave &wave, const Instruction &) { wave.state = Wave::AT_BARRIER; }});
    define("s_endpgm", {[](Wave &wave, const Instruction &) { wave.state = Wave::ENDED; }});
    define("s_trap; s_code_end", {[](Wave &, const Instruction &) { throw Fault("a trap"); }});
}
