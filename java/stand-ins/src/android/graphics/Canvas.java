package android.graphics;

/** Draws on a bitmap, without blending, from the nearest pixel. */
public class Canvas {
    private final Bitmap target;

    public Canvas(Bitmap target) {
        this.target = target;
    }

    public int getWidth() {
        return target.getWidth();
    }

    public int getHeight() {
        return target.getHeight();
    }

    public void drawColor(int color, PorterDuff.Mode mode) {
        for (int i = 0; i < getWidth() * getHeight(); i++) {
            target.setPixel(i % getWidth(), i / getWidth(), color);
        }
    }

    public void drawBitmap(Bitmap image, Rect from, Rect to, Paint paint) {
        for (int y = 0; y < to.bottom; y++) {
            for (int x = 0; x < to.right; x++) {
                int color = image.getPixel(x * image.getWidth() / to.right, y * image.getHeight() / to.bottom);
                target.setPixel(x, y, color);
            }
        }
    }
}
