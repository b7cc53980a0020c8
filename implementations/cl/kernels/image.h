// An image that is extended past its edges.
#include "tensor.h"

typedef VECTOR(PIXEL) pixelv;
typedef PASTE(PIXEL, _lanes) pixel_lanes;

// One image of a stack. Any border that is not constant replicates.
typedef struct {
    global const PIXEL *pixels;
    long pitch;
    int rows, cols, border_is_constant;
    PIXEL border_value;
} Image;

#define IMAGE(name) INPUT(PIXEL, name), int rows, int cols, int border_is_constant, PIXEL border_value
#define IMAGE_AT(name, index) \
    ((Image){ROW(name, (long)(index) * rows), name##_pitch, rows, cols, border_is_constant, border_value})

// P[y, x]
INLINE PIXEL extended_pixel(Image image, int y, int x)
{
    const int row = CLAMP(y, 0, image.rows - 1), col = CLAMP(x, 0, image.cols - 1);
    const PIXEL nearest = image.pixels[row * image.pitch + col];
    return (row != y || col != x) && image.border_is_constant ? image.border_value : nearest;
}
