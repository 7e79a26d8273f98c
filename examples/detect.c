/* Draws a box around each object that YOLOX finds in a picture, and lists them.
 *
 * usage: detect yolox_nano.onnx < picture.ppm > boxes.ppm */
#include <nninfer/nninfer.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The model scores a cell for every 8, 16 and then 32 pixels. */
enum { SIDE = 416, CELLS = 52 * 52 + 26 * 26 + 13 * 13, CLASSES = 80, LARGEST = 10000 };

typedef struct {
    float left, top, right, bottom, score;
    int label;
} box;

static float image[3][SIDE][SIDE], cells[CELLS][5 + CLASSES];
static box boxes[CELLS];
static unsigned char (*pixels)[3];
static int width, height;

static bool read_picture(void) {
    char sizes[2][8];
    if (scanf("P6 %7s %7s 255", sizes[0], sizes[1]) != 2 || getchar() != '\n')
        return false;
    width = (int)strtol(sizes[0], NULL, 10);
    height = (int)strtol(sizes[1], NULL, 10);
    if (width < 1 || height < 1 || width > LARGEST || height > LARGEST)
        return false;
    size_t count = (size_t)width * (size_t)height;
    pixels = malloc(3 * count);
    return pixels && fread(pixels, 3, count, stdin) == count;
}

/* Blue, green and red from 0 to 255, in the top left corner of a grey square. */
static void fill_image(float scale) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            int row = (int)(((float)y + 0.5F) * scale), column = (int)(((float)x + 0.5F) * scale);
            for (int c = 0; c < 3; c++)
                image[c][y][x] = row < height && column < width
                                     ? (float)pixels[row * width + column][2 - c]
                                     : 114;
        }
}

static bool run(const char *path) {
    nninfer_session *session = NULL;
    nninfer_set_up_pocl();
    const char *error = nninfer_open(path, NULL, &session) ? nninfer_error() : NULL;
    if (!error && (nninfer_session_input(session, 0)->elements != sizeof image / sizeof(float) ||
                   nninfer_session_output(session, 0)->elements != sizeof cells / sizeof(float)))
        error = "this is not YOLOX for 416 by 416 pixels";
    if (!error && nninfer_run(session, image[0][0], cells[0], 1))
        error = nninfer_error();
    if (error)
        (void)fprintf(stderr, "%s\n", error);
    nninfer_close(session);
    return !error;
}

static void decode_boxes(float scale) {
    for (int stride = 8, i = 0; stride <= 32; stride *= 2)
        for (int row = 0; row < SIDE / stride; row++)
            for (int column = 0; column < SIDE / stride; column++, i++) {
                const float *cell = cells[i], unit = (float)stride * scale;
                float x = (cell[0] + (float)column) * unit, y = (cell[1] + (float)row) * unit;
                float w = expf(cell[2]) * unit / 2, h = expf(cell[3]) * unit / 2;
                int best = 0;
                for (int label = 1; label < CLASSES; label++)
                    best = cell[5 + label] > cell[5 + best] ? label : best;
                boxes[i] = (box){fmaxf(x - w, 0),
                                 fmaxf(y - h, 0),
                                 fminf(x + w, (float)width - 1),
                                 fminf(y + h, (float)height - 1),
                                 cell[4] * cell[5 + best],
                                 best};
            }
}

static float area(box b) { return fmaxf(b.right - b.left, 0) * fmaxf(b.bottom - b.top, 0); }

/* Takes the best box that is left, and drops those of its class that mostly overlap it. */
static box take_best(void) {
    box best = {0};
    for (int i = 0; i < CELLS; i++)
        best = boxes[i].score > best.score && area(boxes[i]) > 0 ? boxes[i] : best;
    for (box *b = boxes; b < boxes + CELLS; b++) {
        float both = area((box){fmaxf(b->left, best.left), fmaxf(b->top, best.top),
                                fminf(b->right, best.right), fminf(b->bottom, best.bottom)});
        if (b->label == best.label && both > 0.45F * (area(*b) + area(best) - both))
            b->score = 0;
    }
    return best;
}

static void draw(box b) {
    int left = (int)b.left, top = (int)b.top, right = (int)b.right, bottom = (int)b.bottom;
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++)
            for (int c = 0;
                 c < 3 && (x < left + 2 || x > right - 2 || y < top + 2 || y > bottom - 2); c++)
                pixels[y * width + x][c] = c == 1 ? 255 : 0;
    (void)fprintf(stderr, "class %d, %.0f%%: %d,%d to %d,%d\n", b.label, 100 * b.score, left, top,
                  right, bottom);
}

int main(int argc, char **argv) {
    if (argc != 2 || !read_picture()) {
        (void)fputs("usage: detect yolox_nano.onnx < picture.ppm > boxes.ppm\n", stderr);
        return 2;
    }
    float scale = (float)(width > height ? width : height) / SIDE;
    fill_image(scale);

    if (!run(argv[1]))
        return 1;

    decode_boxes(scale);
    for (box b = take_best(); b.score > 0.35F; b = take_best())
        draw(b);
    printf("P6\n%d %d\n255\n", width, height);
    return fwrite(pixels, 3 * (size_t)width, (size_t)height, stdout) != (size_t)height;
}
