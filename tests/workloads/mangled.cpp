// A leak in a member of a class template, through an inlined function, and with operator new.
#include <cstddef>
#include <sys/resource.h>

namespace render
{
template <typename Texel> struct Atlas {
	__attribute__((always_inline)) inline Texel *new_page()
	{
		return new Texel[std::size_t{4} << 20];
	}

	__attribute__((noinline)) void grow()
	{
		last = new_page();
	}

	Texel *volatile last = nullptr;
};
} // namespace render

int main()
{
	const rlimit limit = {rlim_t{512} << 20, rlim_t{512} << 20};
	render::Atlas<float> atlas;

	setrlimit(RLIMIT_AS, &limit);
	for (int i = 0; i < 1000; i++)
		atlas.grow();
}
