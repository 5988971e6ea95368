/* The table of operations. Most are defined by a function of one lane's values, whose signature
 * says how the operands are read: a bool is the lane's bit of a mask. */
#pragma once

#include <type_traits>
#include <utility>

#include "tests/amd/wave.h"

struct Type {
    int bits = 32;
    bool is_float = false, is_signed = false;
};

template <class T>
constexpr Type type_of{std::is_same_v<T, bool> ? 1 : int{8 * sizeof(T)},
                       std::is_floating_point_v<T>, std::is_signed_v<T>};

/* The last operands of an instruction are its sources, and any before them are its results. */
struct Operation {
    void (*run)(Wave &, const Instruction &);
    std::vector<Type> sources;
    Type result = {};
};

/* `names` are separated by semicolons. A modifier that changes the meaning is part of the name. */
void define(const std::string &names, const Operation &operation);
const Operation *find_operation(const std::string &name);

void define_comparisons();
void define_control();
void define_cross_lane();
void define_floats();
void define_integers();
void define_loads_and_stores();
void define_scalars();

/* A result with a second one, which goes to a mask. */
template <class T> struct Carried {
    T value;
    bool carry;
};

template <class T> constexpr Type type_of<Carried<T>> = type_of<T>;

template <class T> using Word = std::conditional_t<type_of<T>.bits == 64, u64, u32>;

template <class To, class From> inline To recast(From value)
{
    if constexpr (std::is_floating_point_v<To> || std::is_floating_point_v<From>)
        return std::bit_cast<To>(value);
    else
        return To(value);
}

template <class T> struct Source {
    Word<T> room[MAX_LANES];
    const Word<T> *lanes;

    Source(const Wave &wave, const Operand &from)
    {
        if constexpr (std::is_same_v<T, bool>)
            lanes = read_mask(wave, from, room);
        else
            lanes = read_lanes(wave, from, room);
    }
};

template <class F, class R, class... A>
void run_vector(Wave &wave, const Instruction &in, const Source<A> &...sources)
{
    constexpr bool carries = std::is_class_v<R>;
    Word<R> results[MAX_LANES];
    u32 flags[MAX_LANES];
    for (int i = 0; i < wave.lanes(); i++) {
        R result = F{}(recast<A>(sources.lanes[i])...);
        if constexpr (carries) {
            results[i] = recast<Word<R>>(result.value);
            flags[i] = result.carry;
        } else {
            results[i] = recast<Word<R>>(result);
        }
    }
    if constexpr (std::is_same_v<R, bool>)
        write_mask(wave, in.to, results);
    else
        write_lanes(wave, in.to, results);
    if constexpr (carries)
        write_mask(wave, in.carry, flags);
}

template <class F, class R, class... A> Operation vector_operation(R (F::*)(A...) const)
{
    auto run = []<size_t... N>(std::index_sequence<N...>)
    {
        return [](Wave &wave, const Instruction &in) {
            run_vector<F, R, A...>(wave, in, Source<A>(wave, in.from[N])...);
        };
    };
    return {run(std::index_sequence_for<A...>{}), {type_of<A>...}, type_of<R>};
}

template <class F> void vector(const std::string &names, F)
{
    define(names, vector_operation(&F::operator()));
}

template <class F, class R, class... A> Operation scalar_operation(R (F::*)(bool &, A...) const)
{
    auto run = []<size_t... N>(std::index_sequence<N...>)
    {
        return [](Wave &wave, const Instruction &in) {
            R result = F{}(wave.scc, recast<A>(Word<A>(read_scalar(wave, in.from[N])))...);
            write_scalar(wave, in.to, recast<Word<R>>(result));
        };
    };
    return {run(std::index_sequence_for<A...>{}), {type_of<A>...}, type_of<R>};
}

template <class F, class R, class... A> Operation scalar_operation(R (F::*)(A...) const)
{
    auto ignoring_code = [](bool &, A... sources) { return F{}(sources...); };
    return scalar_operation(&decltype(ignoring_code)::operator());
}

/* The function may take the condition code first. */
template <class F> void scalar(const std::string &names, F)
{
    define(names, scalar_operation(&F::operator()));
}
