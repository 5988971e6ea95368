#include "tests/amd/statement.h"

#include <algorithm>
#include <set>
#include <unordered_map>

using Renaming = std::unordered_map<std::string, std::string>;

static std::vector<std::string> split(const std::string &text, char separator)
{
    std::vector<std::string> words;
    for (size_t at = 0, end; at < text.size(); at = end + 1) {
        end = std::min(text.find(separator, at), text.size());
        if (end > at)
            words.push_back(text.substr(at, end - at));
    }
    return words;
}

static std::string renamed(const Renaming &renaming, const std::string &old)
{
    auto found = renaming.find(old);
    return found == renaming.end() ? old : found->second;
}

/* Words that tell of an encoding, or of what the operands show anyway. */
static const std::set<std::string> IDLE_WORDS = {"e32", "e64", "sdwa", "dual", "nc", "num", "rtn"};

/* RDNA 3 renamed much, and its names are the more regular. */
static const Renaming WORDS = {{"andn2", "and_not1"},
                               {"orn2", "or_not1"},
                               {"read", "load"},
                               {"read2", "load_2addr"},
                               {"read2st64", "load_2addr_stride64"},
                               {"write", "store"},
                               {"write2", "store_2addr"},
                               {"write2st64", "store_2addr_stride64"},
                               {"wrxchg", "swap"},
                               {"storexchg", "swap"},
                               {"byte", "b8"},
                               {"ubyte", "u8"},
                               {"sbyte", "i8"},
                               {"short", "b16"},
                               {"ushort", "u16"},
                               {"sshort", "i16"},
                               {"dword", "b32"},
                               {"dwordx2", "b64"},
                               {"dwordx3", "b96"},
                               {"dwordx4", "b128"},
                               {"dwordx8", "b256"},
                               {"dwordx16", "b512"}};

static const Renaming ATOMICS = {
    {"add", "add_u"},   {"sub", "sub_u"},  {"and", "and_b"},  {"or", "or_b"},    {"xor", "xor_b"},
    {"swap", "swap_b"}, {"umin", "min_u"}, {"umax", "max_u"}, {"smin", "min_i"}, {"smax", "max_i"}};

static std::string regular_name(const std::string &mnemonic, std::optional<int> &half)
{
    std::vector<std::string> words = split(mnemonic, '_');
    bool wide = words.back() == "x2";
    if (words.size() == 3u + wide && words[1] == "atomic")
        return words[0] + "_atomic_" + renamed(ATOMICS, words[2]) + (wide ? "64" : "32");

    /* RDNA 4 says of these that they carry out, as they always did. */
    if (words[0] == "s" || mnemonic.starts_with("v_mad_"))
        std::erase(words, "co");

    std::string name;
    for (const std::string &word : words) {
        if (word == "d16" || (half && word == "hi"))
            half = word == "hi";
        else if (!IDLE_WORDS.contains(word))
            name.append(name.empty() ? "" : "_").append(renamed(WORDS, word));
    }
    if (name.ends_with("load_b16"))
        name[name.size() - 3] = 'u';
    return name;
}

Statement::Statement(const std::string &text)
{
    std::vector<std::string> words = split(text, ' ');
    name = regular_name(words.at(0), half);
    bool more_operands = true;
    for (size_t i = 1; i < words.size(); i++) {
        const std::string &word = words[i];
        if (more_operands) {
            more_operands = word.ends_with(',');
            operands.push_back(word.substr(0, word.size() - more_operands));
        } else {
            size_t colon = word.find(':');
            modifiers[word.substr(0, colon)] = colon == word.npos ? "" : word.substr(colon + 1);
        }
    }
    /* A pair's selection does not print its mask. */
    if (words[0] == "v_dual_cndmask_b32")
        operands.emplace_back("vcc_lo");
    /* There are no caches, and an atomic that returns a value shows that by its operands. */
    for (const char *policy : {"glc", "slc", "dlc", "sc0", "sc1", "nt", "th", "scope"})
        take(policy);
}

std::optional<std::string> Statement::take(const std::string &modifier)
{
    auto entry = modifiers.extract(modifier);
    return entry ? std::optional(entry.mapped()) : std::nullopt;
}

i32 Statement::take_number(const std::string &modifier)
{
    return std::stoi(take(modifier).value_or("0"), nullptr, 0);
}

u32 Statement::take_flags(const std::string &modifier, u32 otherwise)
{
    std::optional<std::string> list = take(modifier);
    u32 flags = 0;
    for (size_t i = 0; list && 2 * i + 1 < list->size(); i++)
        flags |= ((*list)[2 * i + 1] == '1') << i;
    return list ? flags : otherwise;
}

bool has_no_effect(const std::string &text)
{
    static const std::vector<std::string> beginnings =
        split("s_nop,v_nop,s_wait,s_delay_alu,s_clause,s_setprio,s_barrier_signal,s_prefetch,"
              "s_inst_prefetch,s_set_inst_prefetch,s_sendmsg sendmsg(MSG_DEALLOC_VGPRS),"
              "buffer_gl0_inv,buffer_gl1_inv,buffer_inv,buffer_wb,global_inv,global_wb",
              ',');
    return std::any_of(beginnings.begin(), beginnings.end(),
                       [&](const std::string &beginning) { return text.starts_with(beginning); });
}
