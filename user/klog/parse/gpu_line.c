#include "user/klog/parse/gpu_line.h"

#include <string.h>

#include "user/base/memory.h"
#include "user/base/scan.h"
#include "user/base/text.h"
#include "user/klog/parse/log_marker.h"

enum gpu_part gpu_line_parse(const struct log_line *line, struct gpu_event *part)
{
	struct log_marker marker = log_marker_of(line);
	enum gpu_part (*parse)(const char *, struct gpu_event *) =
		marker.subject == LOG_NVIDIA	 ? nvidia_line_parse
		: marker.subject == LOG_NVSWITCH ? nvswitch_line_parse
		: marker.subject == LOG_AMDGPU	 ? amdgpu_line_parse
						 : NULL;

	if (!parse)
		return GPU_PART_NONE;
	*part = (struct gpu_event){.place = line->place, .reports = 1};
	text_clean(part->raw, sizeof(part->raw), marker.at, sizeof(part->raw));
	return parse(marker.at, part);
}
