package android.graphics;

import android.content.res.Resources;

/** Decodes nothing: it copies the images that a test put among the resources. */
public final class BitmapFactory {
    private BitmapFactory() {}

    public static Bitmap decodeResource(Resources resources, int id) {
        Bitmap image = resources.images.get(id);
        return image == null ? null : image.copy(image.getConfig(), false);
    }
}
