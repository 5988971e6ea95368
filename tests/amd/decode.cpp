#include "tests/amd/decode.h"

#include <algorithm>
#include <sstream>

#include "tests/amd/operand.h"
#include "tests/amd/statement.h"

static bool reads_its_result(const std::string &name)
{
    for (const char *beginning : {"v_mac_", "v_fmac_", "s_fmac_", "v_dot2c_", "v_dot4c_", "s_addk_",
                                  "s_mulk_", "s_cmov", "s_bitset"})
        if (name.starts_with(beginning))
            return true;
    return false;
}

static Unit unit_of(const std::string &name)
{
    return name.starts_with("v_")    ? VECTOR_UNIT
           : name.starts_with("s_")  ? SCALAR_UNIT
           : name.starts_with("ds_") ? LDS_UNIT
                                     : MEMORY_UNIT;
}

/* A modifier that nothing has taken is part of the name. */
static const Operation &operation_of(const Statement &statement)
{
    std::string name = statement.name;
    for (const auto &[modifier, value] : statement.modifiers)
        name += " " + modifier + (value.empty() ? "" : ":" + value);
    const Operation *operation = find_operation(name);
    if (!operation)
        throw Fault("unknown instruction " + name);
    return *operation;
}

static Instruction move(Operand to, Operand from, const char *name = "v_mov_b32")
{
    return {.run = find_operation(name)->run, .to = to, .from = {from}, .unit = NO_UNIT};
}

/* The parts of its registers that an instruction works on, by op_sel or by SDWA. */
class Selection
{
    u32 high_halves;
    std::optional<std::string> source_fields[2], result_field;
    bool keeps_rest;

  public:
    explicit Selection(Statement &s)
        : high_halves(s.take_flags("op_sel")), source_fields{s.take("src0_sel"),
                                                             s.take("src1_sel")},
          result_field(s.take("dst_sel"))
    {
        std::optional<std::string> rest = s.take("dst_unused");
        if (rest == "UNUSED_SEXT")
            throw Fault("unknown modifier UNUSED_SEXT");
        keeps_rest = rest == "UNUSED_PRESERVE";
    }

    void narrow_source(Operand &from, size_t position) const
    {
        if (high_halves >> position & 1)
            select_half(from, 1);
        if (position < 2 && source_fields[position])
            select_field(from, *source_fields[position]);
    }

    void narrow_result(Operand &to, const Operation &operation, bool clears_other_half) const
    {
        if (operation.result.bits == 16 && to.width == 32) {
            select_half(to, high_halves >> std::min<size_t>(operation.sources.size(), 3) & 1);
            to.keeps_rest = !clears_other_half;
        }
        if (result_field && *result_field != "DWORD") {
            select_field(to, *result_field);
            to.keeps_rest = keeps_rest;
        }
    }
};

/* Turns a line into one instruction, or into a few that have its effect. */
class Decoder
{
    Target target;
    std::vector<Instruction> &code;

    /* Before RDNA, the older 16-bit instructions do. */
    bool clears_other_half(const std::string &name, const Operation &operation) const
    {
        return target.generation == 9 && name != "v_add_i16" && name != "v_sub_i16" &&
               (operation.sources.size() < 3 || name.starts_with("v_mad_legacy"));
    }

    Instruction build(Statement s)
    {
        if (reads_its_result(s.name))
            s.operands.push_back(s.operands.at(0));
        if (s.name.starts_with("v_bitop3"))
            s.operands.push_back(std::to_string(s.take_number("bitop3")));
        i32 offset = s.take_number("offset") + s.take_number("offset0");
        Instruction in = {.offsets = {offset, s.take_number("offset1")}, .unit = unit_of(s.name)};
        Selection selection(s);
        const Operation &operation = operation_of(s);
        in.run = operation.run;

        size_t results = s.operands.size() - operation.sources.size();
        if (results > 2)
            throw Fault(s.name + " has the wrong number of operands");
        for (size_t i = 0; i < results; i++)
            (i ? in.carry : in.to) = parse_operand(s.operands[i], {}, target.mask_words);
        selection.narrow_result(in.to, operation, clears_other_half(s.name, operation));
        for (size_t i = 0; i < operation.sources.size(); i++) {
            in.from[i] =
                parse_operand(s.operands[results + i], operation.sources[i], target.mask_words);
            selection.narrow_source(in.from[i], i);
        }
        if (s.half)
            select_half(results ? in.to : in.from[1], *s.half);
        return in;
    }

    /* A packed instruction is the plain one twice, each time on the parts that it selects. */
    Instruction build_part(Statement s, int part)
    {
        u32 selected[] = {s.take_flags("op_sel"), s.take_flags("op_sel_hi", 7)};
        u32 negated[] = {s.take_flags("neg_lo"), s.take_flags("neg_hi")};
        s.name.erase(1, 3);
        if (s.name == "v_mov_b32") {
            s.operands = {s.operands.at(0), s.operands.at(1 + part)};
            selected[1] = selected[0] >> 1;
        }
        auto select = [&](Operand &operand, int which) {
            if (s.name.ends_with("16"))
                return select_half(operand, which);
            operand.words = 1;
            operand.index += which;
            operand.constant >>= 32 * which;
        };
        Instruction in = build(s);
        select(in.to, part);
        for (int i = 0; i < 3 && in.from[i].kind != Operand::NONE; i++) {
            select(in.from[i], selected[part] >> i & 1);
            in.from[i].flipped = (negated[part] >> i & 1) << (in.from[i].width - 1);
        }
        return in;
    }

    /* Both read their sources before either writes. */
    void add_together(Instruction first, Instruction second)
    {
        Operand to = first.to, spare = {Operand::VECTOR, 1, SPARE};
        bool clash = std::any_of(second.from, std::end(second.from), [&](const Operand &from) {
            return from.kind == Operand::VECTOR && from.index == to.index;
        });
        first.to = clash ? spare : to;
        second.unit = NO_UNIT;
        code.insert(code.end(), {first, second});
        if (clash)
            code.push_back(move(to, spare));
    }

    /* Before RDNA, it writes a mask of its own as well. */
    void add_comparison_to_exec(Statement s)
    {
        s.name.erase(5, 1);
        if (target.generation > 9)
            s.operands.insert(s.operands.begin(), target.mask_words == 1 ? "exec_lo" : "exec");
        code.push_back(build(s));
        if (target.generation == 9)
            code.push_back(move({Operand::SCALAR, 2, EXEC}, code.back().to, "s_mov_b64"));
    }

    void add_clamped(Statement s)
    {
        add_statement(s);
        bool doubles = s.name.ends_with("f64");
        Operand result = parse_operand(s.operands[0], {}, target.mask_words);
        for (int word = 0; word < result.words; word += 1 + doubles) {
            Operand part = {Operand::VECTOR, uint8_t(1 + doubles), u16(result.index + word)};
            code.push_back(move(part, part, doubles ? "clamp_f64" : "clamp_f32"));
        }
    }

    void add_statement(Statement s)
    {
        bool of_floats = s.name.ends_with("_f32") || s.name.ends_with("_f64");
        if (of_floats && !s.name.starts_with("v_cvt") && s.take("clamp"))
            add_clamped(s);
        else if (s.name.starts_with("v_pk_"))
            add_together(build_part(s, 0), build_part(s, 1));
        else if (s.name.starts_with("v_cmpx_"))
            add_comparison_to_exec(s);
        else
            code.push_back(build(s));
    }

  public:
    Decoder(Target of, std::vector<Instruction> &to) : target(of), code(to)
    {
    }

    void add(const std::string &text)
    {
        if (size_t join = text.find(" :: "); join != text.npos)
            add_together(build(Statement(text.substr(0, join))),
                         build(Statement(text.substr(join + 4))));
        else if (!has_no_effect(text))
            add_statement(Statement(text));
    }
};

Function decode(const std::string &listing, Target target, u64 address, u64 bytes, u64 loaded_at)
{
    Function function = {.address = loaded_at + address,
                         .index_of_word = std::vector<u32>(bytes / 4, ~0u)};
    Decoder decoder(target, function.code);
    std::map<std::string, std::string> faults;
    std::istringstream lines(listing);
    /* Each is a tab, the text, and a comment with the address and the encoding. */
    for (std::string line; std::getline(lines, line);) {
        size_t comment = line.find("// ");
        if (!line.starts_with('\t') || comment == line.npos)
            continue;
        u64 at = std::stoull(line.substr(comment + 3), nullptr, 16) - address;
        std::string text = line.substr(1, line.find_last_not_of(' ', comment - 1));
        size_t first = function.index_of_word.at(at / 4) = function.code.size();
        try {
            decoder.add(text);
        } catch (const Fault &fault) {
            faults[fault.what()] = text;
        }
        /* Only those that are four bytes long use their next address. */
        for (size_t i = first; i < function.code.size(); i++) {
            function.code[i].line = function.listing.size();
            function.code[i].next_address = function.address + at + 4;
        }
        function.listing.push_back(text);
    }

    std::string message = function.code.empty() ? "llvm-objdump printed no code" : "";
    for (const auto &[fault, text] : faults)
        message.append("\n  ").append(fault).append(", in ").append(text);
    if (!message.empty())
        throw Fault(message);
    return function;
}
