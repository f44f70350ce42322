package android.content.res;

import android.graphics.Bitmap;
import java.util.HashMap;
import java.util.Map;

/** Images by number. */
public class Resources {
    /** For a test to fill. */
    public final Map<Integer, Bitmap> images = new HashMap<>();
}
