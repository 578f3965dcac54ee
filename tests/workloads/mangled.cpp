// A leak in a member of a class template, through an inlined function, and the standard library.
#include <cstddef>
#include <sys/resource.h>
#include <vector>

namespace render
{
template <typename Texel> struct Atlas {
	__attribute__((always_inline)) inline Texel *new_page()
	{
		auto *page = new std::vector<Texel>;

		page->reserve(std::size_t{4} << 20);
		return reinterpret_cast<Texel *>(page);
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
