// What the kernels that run functors from text need of cuda/std. NVRTC is handed this under those
// headers' names: the real ones come only with the toolkit, and take several times as long to
// compile as a kernel does.
#pragma once

namespace cuda::std {

using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;

template <class T>
struct Is {
  using type = T;
};

template <class T>
T&& declval();

template <class...>
using void_t = void;

template <bool Condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> : Is<T> {};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <bool Condition, class Then, class Else>
struct conditional : Is<Then> {};
template <class Then, class Else>
struct conditional<false, Then, Else> : Is<Else> {};
template <bool Condition, class Then, class Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

template <class T>
struct remove_cv : Is<T> {};
template <class T>
struct remove_cv<const T> : Is<T> {};
template <class T>
using remove_cv_t = typename remove_cv<T>::type;

template <class T>
struct remove_reference : Is<T> {};
template <class T>
struct remove_reference<T&> : Is<T> {};
template <class T>
struct remove_reference<T&&> : Is<T> {};
template <class T>
using remove_reference_t = typename remove_reference<T>::type;

template <class T>
using decay_t = remove_cv_t<remove_reference_t<T>>;
template <class A, class B>
using common_type_t = decay_t<decltype(true ? declval<A>() : declval<B>())>;
template <class T>
using make_signed_t = conditional_t<sizeof(T) == 8, int64_t, int32_t>;

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class T>
inline constexpr bool is_same_v<T, T> = true;
template <class T, class... Candidate>
inline constexpr bool kIsAmong = (is_same_v<const T, const Candidate> || ...);

template <class T>
inline constexpr bool is_void_v = kIsAmong<T, void>;
template <class T>
inline constexpr bool is_floating_point_v = kIsAmong<T, float, double>;
template <class T>
inline constexpr bool is_integral_v =
    kIsAmong<T, bool, char, signed char, unsigned char, short, uint16_t, int, uint32_t, int64_t,
             uint64_t, long long, unsigned long long>;
template <class T>
inline constexpr bool is_arithmetic_v = is_integral_v<T> || is_floating_point_v<T>;
template <class T>
inline constexpr bool is_reference_v = !is_same_v<T, remove_reference_t<T>>;
template <class T>
inline constexpr bool is_lvalue_reference_v = is_same_v<T, T&>;
template <class T>
inline constexpr bool is_rvalue_reference_v = is_reference_v<T> && !is_lvalue_reference_v<T>;
template <class T>
inline constexpr bool is_const_v = !is_same_v<T, remove_cv_t<T>>;
template <class T>
inline constexpr bool is_class_v = __is_class(T);
template <class T>
inline constexpr bool is_empty_v = __is_empty(T);
template <class T>
inline constexpr bool is_final_v = __is_final(T);
template <class T>
inline constexpr bool is_trivially_copyable_v = __is_trivially_copyable(T);
template <class Base, class T>
inline constexpr bool is_base_of_v = __is_base_of(Base, T);
template <class From, class To>
inline constexpr bool is_convertible_v = __is_constructible(To, From);

template <class T, T... I>
struct integer_sequence {};
template <class T, int Count, T... I>
struct CountUp : CountUp<T, Count - 1, Count - 1, I...> {};
template <class T, T... I>
struct CountUp<T, 0, I...> : Is<integer_sequence<T, I...>> {};
template <class T, int Count>
using make_integer_sequence = typename CountUp<T, Count>::type;

// hl/core/math.h only names it.
template <class T>
struct numeric_limits;

}  // namespace cuda::std
