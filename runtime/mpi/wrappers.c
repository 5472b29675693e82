// Every name that the shim exports, from the table. All take and pass on whole registers, so that one wrapper
// serves every ABI, and does no harm in front of an unknown one.
#include "runtime/interpose/next.h"
#include "runtime/mpi/call.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_0(none, each) none
#define EACH_1(none, each) each(0)
#define EACH_2(none, each) EACH_1(none, each), each(1)
#define EACH_3(none, each) EACH_2(none, each), each(2)
#define EACH_4(none, each) EACH_3(none, each), each(3)
#define EACH_5(none, each) EACH_4(none, each), each(4)
#define EACH_6(none, each) EACH_5(none, each), each(5)
#define EACH_7(none, each) EACH_6(none, each), each(6)
#define EACH_8(none, each) EACH_7(none, each), each(7)
#define EACH_9(none, each) EACH_8(none, each), each(8)
#define EACH_10(none, each) EACH_9(none, each), each(9)
#define EACH_11(none, each) EACH_10(none, each), each(10)
#define EACH_12(none, each) EACH_11(none, each), each(11)
#define EACH_13(none, each) EACH_12(none, each), each(12)
#define EACH_14(none, each) EACH_13(none, each), each(13)
#define EACH_15(none, each) EACH_14(none, each), each(14)
#define EACH_16(none, each) EACH_15(none, each), each(15)
#define EACH(count, none, each) EACH_##count(none, each)
#define PARAMETER(place) Word argument##place
#define ARGUMENT(place) argument##place
#define ROOM_FOR(count) \
    (count <= FEW_ARGUMENTS ? FEW_ARGUMENTS : count <= MORE_ARGUMENTS ? MORE_ARGUMENTS : MOST_ARGUMENTS)

#define WRAPPER(symbol, handler, count, ...)                                            \
    EXPORTED int symbol(EACH(count, void, PARAMETER)) {                                 \
        static struct Entry entry = {.name = #symbol, .arguments = count, __VA_ARGS__}; \
        Word arguments[ROOM_FOR(count)] = {EACH(count, 0, ARGUMENT)};                   \
        return handler(&entry, arguments, __builtin_return_address(0));                 \
    }

#define IN_C_INT(symbol, count, ...) WRAPPER(symbol, sepia_mpi_call, count, __VA_ARGS__)
#define IN_C_LARGE(symbol, count, ...)   \
    IN_C_INT(symbol, count, __VA_ARGS__) \
    IN_C_INT(symbol##_c, count, .is_large = true, __VA_ARGS__)

// mpif.h and the module mpi share the first name, and mpi_f08 has one of the others. They also take a place
// for the error, and the lengths of up to two strings.
#define WITH_FORTRANS(count) SEPIA_MPI_AFTER(SEPIA_MPI_AFTER(SEPIA_MPI_AFTER(count)))
#define IN_FORTRAN(name, handler, count, id)                                  \
    WRAPPER(mpi_##name##_, handler, WITH_FORTRANS(count), .function = id)     \
    WRAPPER(mpi_##name##_f08_, handler, WITH_FORTRANS(count), .function = id) \
    WRAPPER(mpi_##name##_f08ts_, handler, WITH_FORTRANS(count), .function = id)

#define READING(Name, form, place, how) \
    .function = SEPIA_MPI_##Name, .shape = SEPIA_MPI_##form, .at = place, .mode = SEPIA_MPI_##how

// Open MPI's Fortran calls C's PMPI_ functions, and MPICH's calls either.
#define SEPIA_MPI_TRACED(Name, name, count, form, place, role, how, width) \
    IN_C_##width(MPI_##Name, count, READING(Name, form, place, how))       \
        IN_C_##width(PMPI_##Name, count, READING(Name, form, place, how))  \
            IN_FORTRAN(name, sepia_mpi_fortran_call, count, SEPIA_MPI_##Name)

#define SEPIA_MPI_TIMED(Name, name, count, role, width)           \
    IN_C_##width(MPI_##Name, count, .function = SEPIA_MPI_##Name) \
        IN_FORTRAN(name, sepia_mpi_call, count, SEPIA_MPI_##Name)
// NOLINTEND(bugprone-macro-parentheses)

#include "runtime/mpi/functions.def"
