"""How Vulkan's loader is told which drivers to load."""

# The second name is for loaders older than 1.3.207.
DRIVER_VARIABLES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")


def driver_environment(icd: str | None) -> dict[str, str]:
    """Leaves a process only the Vulkan driver of this ICD file."""
    return dict.fromkeys(DRIVER_VARIABLES, icd) if icd else {}
